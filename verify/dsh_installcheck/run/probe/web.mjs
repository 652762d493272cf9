// Requests to the running host's own web server.
const REQUEST_MS = 30_000
const STREAM_LIMIT = 8000

/**
 * `send` is a text, or data that is sent as JSON. With `streamMs`, only the start of the answer is read.
 * @typedef {{method?: string, headers?: Record<string, string>, send?: unknown, signedIn?: boolean,
 *   signal?: AbortSignal, streamMs?: number}} Sending
 */

export class Web {
  /** @type {{status: number, body: string}} signIn() sets this. */ page

  /** @param {string} address */
  constructor(address) {
    this.address = address
    this.origin = new URL(address).origin
    this.cookie = ''
  }

  /** @param {string} path It may also be a whole address on this server. @param {Sending} sending */
  async request(path, { method, headers = {}, send, signedIn = true, signal, streamMs } = {}) {
    const isJson = typeof send === 'object' && send !== null
    const all = new Headers({
      ...(signedIn && this.cookie && { cookie: this.cookie }),
      ...(isJson && { 'content-type': 'application/json' }),
    })
    // An idle keep-alive connection would look like a leaked handle.
    for (const [name, value] of Object.entries({ ...headers, connection: 'close' })) all.set(name, value)
    const response = await fetch(path.startsWith('/') ? this.origin + path : new URL(path, this.origin), {
      method,
      headers: all,
      body: isJson ? JSON.stringify(send) : /** @type {string | undefined} */ (send),
      redirect: 'manual',
      signal: signal ?? AbortSignal.timeout(REQUEST_MS),
    })
    const cookies = response.headers.getSetCookie().map((cookie) => cookie.split(';')[0])
    const body = await (streamMs ? startOf(response, streamMs) : response.text())
    return { status: response.status, headers: Object.fromEntries(response.headers), body, cookie: cookies.join('; ') }
  }

  // Newer hosts trade the token in the address for a cookie.
  async signIn() {
    const first = await this.request(this.address)
    this.cookie = first.cookie
    this.page = first.status === 200 ? first : await this.request('/')
    return this
  }
}

/** A stream may never end. @param {Response} response @param {number} ms */
async function startOf(response, ms) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader()
  const giveUp = setTimeout(() => reader?.cancel(), ms)
  let text = ''
  for (let part = await reader?.read(); part?.value && text.length < STREAM_LIMIT; part = await reader?.read())
    text += part.value
  clearTimeout(giveUp)
  reader?.cancel()
  return text
}
