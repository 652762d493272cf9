// The scripted model: a server on loopback, inside the host so that both share a network in the sandbox.
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { DIALECTS } from './wire.mjs'

const DEEPSEEK = 'https://api.deepseek.com'

/** @typedef {Partial<import('./wire.mjs').Answer> & {unfinished?: boolean, failure?: {status: number, message: string}}} Reply */
const PLAIN = { text: 'Check', calls: [], usage: { input: 1, output: 1, cacheRead: 0 } }

export class Model {
  /** @type {((request: {path: string, body: unknown}) => Reply | undefined) | undefined} A turn sets this. */
  script

  /** @param {number} port @param {{imitates: (url: string) => boolean, serve: Function}} [services] */
  constructor(port, services) {
    this.services = services
    this.server = createServer((request, response) => this.answer(request, response).catch(() => response.destroy()))
    /** @type {Promise<void>} */
    this.listening = new Promise((done, fail) => this.server.on('error', fail).listen(port, '127.0.0.1', done).unref())
    this.listening.catch(() => {})
  }

  /** @param {import('node:http').IncomingMessage} request @param {import('node:http').ServerResponse} response */
  async answer(request, response) {
    /** @type {(status: number, type: string, body: string) => void} A connection left open would look like a leak. */
    const send = (status, type, body) =>
      response.writeHead(status, { 'content-type': type, connection: 'close' }).end(body)
    const path = request.url ?? ''
    const dialect = DIALECTS.get(path.split('?')[0].split('/').at(-1) ?? '')
    // DEEPSEEK_BASE_URL leads a plugin here for its other requests too, such as one for the account's balance.
    if (!dialect && this.services?.imitates(DEEPSEEK + path))
      return this.services.serve(DEEPSEEK + path, request, response)
    if (!dialect) return send(404, 'application/json', '{}')
    const { failure, unfinished, ...answer } = this.script?.({ path, body: await json(request) }) ?? {}
    const events = dialect({ ...PLAIN, ...answer })
    // In both dialects, the last two events end the reply.
    const begun = events.replace(/(?:(?:event: .*\n)?data: .*\n\n){2}$/, '')
    if (unfinished) return response.writeHead(200, { 'content-type': 'text/event-stream' }).write(begun)
    if (!failure) return send(200, 'text/event-stream', events)
    const error = { type: 'api_error', message: failure.message }
    send(failure.status, 'application/json', JSON.stringify({ type: 'error', error }))
  }
}

/** Sends each streamed chat request to the scripted model, whatever its address is. @param {number} port */
export function answerAnyModel(port) {
  const { fetch } = globalThis
  globalThis.fetch = (address, options) => {
    const dialect = String(address).split('?')[0].split('/').at(-1) ?? ''
    const isChat = DIALECTS.has(dialect) && typeof options?.body === 'string' && options.body.includes('"stream":true')
    return fetch(isChat ? `http://127.0.0.1:${port}/${dialect}` : address, options)
  }
}
