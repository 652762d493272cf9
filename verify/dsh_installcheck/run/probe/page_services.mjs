// Gives the browser half the imitated services too, in any browser. Its requests go through the host's own server.
import { subscribe } from 'node:diagnostics_channel'
import { services } from './services.cjs'

const PATH = '/dsh-installcheck/service'

// This runs in the page, before any other script.
function redirectRequests(path, starts) {
  const redirected = (url) =>
    starts.some((start) => String(url).startsWith(start)) && `${path}?${new URLSearchParams({ url })}`
  const { fetch } = window
  const { open } = XMLHttpRequest.prototype
  window.fetch = (input, options) => {
    const address = redirected(input instanceof Request ? input.url : input)
    if (!(address && input instanceof Request)) return fetch(address || input, options)
    const { method, headers, body } = input
    return input.blob().then((whole) => fetch(address, { method, headers, body: body && whole, ...options }))
  }
  XMLHttpRequest.prototype.open = function (method, url, ...rest) {
    return Reflect.apply(open, this, [method, redirected(url) || url, ...rest])
  }
}

function addScript(request, response) {
  const starts = JSON.stringify(services.imitated.map(({ url }) => url)).replaceAll('<', '\\u003c')
  const script = `<script>(${redirectRequests})(${JSON.stringify(PATH)}, ${starts})</script>`
  const { writeHead, end } = response
  delete request.headers['accept-encoding']
  response.writeHead = (status, headers) => {
    for (const [name, value] of Object.entries(headers ?? {})) response.setHeader(name, value)
    response.removeHeader('content-length')
    return writeHead.call(response, status)
  }
  response.end = (page) => end.call(response, page && String(page).replace(/<head[^>]*>/, (head) => head + script))
}

/** @param {import('./host.mjs').Host} host */
export function imitateInPage(host) {
  const server = host.original('webServer')
  if (!server) return
  const handler = (request, response) =>
    services.serve(new URL(request.url, 'http://host').searchParams.get('url') ?? '', request, response)
  server.register({ kind: 'exact', path: PATH, handler })
  subscribe('http.server.request.start', (/** @type {Untyped} */ { request, response, socket }) => {
    const isPage = socket.localPort === server.port && request.headers['sec-fetch-dest'] === 'document'
    if (isPage && request.url.split('?')[0] === '/' && services.imitated.length) addScript(request, response)
  })
}
