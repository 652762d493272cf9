// Requests to the running host's own web server.
import { Script } from 'node:vm'
import { describeError } from './tree.mjs'

const REQUEST_MS = 30_000
const BROWSER_GLOBALS = [
  'document', 'navigator', 'location', 'history', 'localStorage', 'sessionStorage', 'customElements', 'HTMLElement',
  'Element', 'CSS', 'matchMedia', 'addEventListener', 'fetch', 'console', 'setTimeout', 'setInterval',
  'queueMicrotask', 'requestAnimationFrame', 'performance', 'crypto', 'MutationObserver', 'ResizeObserver',
]

export class Web {
  constructor(address) {
    this.address = address
    this.cookie = ''
  }

  async get(url) {
    // An idle keep-alive connection would look like a leaked handle.
    const headers = { cookie: this.cookie, connection: 'close' }
    const response = await fetch(url, { headers, redirect: 'manual', signal: AbortSignal.timeout(REQUEST_MS) })
    const cookies = response.headers.getSetCookie().map((cookie) => cookie.split(';')[0])
    return { status: response.status, body: await response.text(), cookie: cookies.join('; ') }
  }

  // Newer hosts trade the token in the address for a cookie.
  async signIn() {
    const first = await this.get(this.address)
    this.cookie = first.cookie
    return first.status === 200 ? first : this.get(new URL('/', this.address))
  }

  async route({ path, body: expected }, page) {
    try {
      const { status, body } = await this.get(new URL(this.address).origin + path)
      const fallback = body === page.body && !/^\/(index\.html)?(\?|$)/.test(path)
      return { status, fallback, matched: body.includes(expected ?? ''), excerpt: body.slice(0, 300).toWellFormed() }
    } catch (error) {
      return { excerpt: describeError(error) }
    }
  }

  async client(page, packageName) {
    const manifest = /__DSH_BOOT__(?:"\])? = (\{.*?\});?\s*<\/script>/s.exec(page.body)
    const found = { pageStatus: page.status, hasManifest: Boolean(manifest) }
    const entry = manifest && JSON.parse(manifest[1]).entries.find(({ id }) => id === packageName)
    if (!entry) return found
    const { status, body } = await this.get(new URL(entry.url, this.address))
    return { ...found, listed: true, status, ...(status === 200 && registrations(body)) }
  }
}

// Run a bundle's top level, where it registers itself, against a browser that does nothing.
function registrations(source) {
  let script
  try {
    script = new Script(source)
  } catch (error) {
    return { syntaxError: describeError(error) }
  }
  const inert = new Proxy(function () {}, {
    get: (_, key) => (key === Symbol.toPrimitive ? () => '' : inert),
    set: () => true,
    apply: () => inert,
    construct: () => inert,
  })
  const registered = []
  const window = Object.fromEntries(BROWSER_GLOBALS.map((name) => [name, inert]))
  Object.assign(window, { window, self: window, URL, TextEncoder, TextDecoder })
  window.__ModuleLoader__ = { load: (module) => { registered.push(String(module?.id)) } }
  try {
    script.runInNewContext(window, { timeout: 10_000 })
    return { registered }
  } catch (error) {
    return { registered, threw: describeError(error) }
  }
}
