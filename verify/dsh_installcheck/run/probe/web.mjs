// Requests to the running host's own web server.
const REQUEST_MS = 30_000

export class Web {
  /** @type {{status: number, body: string}} signIn() sets this. */ page

  /** @param {string} address */
  constructor(address) {
    this.address = address
    this.cookie = ''
  }

  /** @param {string | URL} url @param {RequestInit & {headers?: Record<string, string>}} options */
  async get(url, { headers: own, ...request } = {}) {
    // An idle keep-alive connection would look like a leaked handle.
    const { cookie, ...others } = { cookie: this.cookie, ...own }
    const headers = { ...(cookie && { cookie }), ...others, connection: 'close' }
    const response = await fetch(url, {
      ...request,
      headers,
      redirect: 'manual',
      signal: AbortSignal.timeout(REQUEST_MS),
    })
    const cookies = response.headers.getSetCookie().map((cookie) => cookie.split(';')[0])
    return { status: response.status, body: await response.text(), cookie: cookies.join('; ') }
  }

  // Newer hosts trade the token in the address for a cookie.
  async signIn() {
    const first = await this.get(this.address)
    this.cookie = first.cookie
    this.page = first.status === 200 ? first : await this.get(new URL('/', this.address))
    return this
  }
}
