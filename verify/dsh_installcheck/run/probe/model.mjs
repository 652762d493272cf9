// The scripted model: a server on loopback, inside the host so that both share a network in the sandbox.
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { DIALECTS } from './wire.mjs'

const PLAIN = { text: 'Check', calls: [], usage: { input: 1, output: 1, cacheRead: 0 } }

export class Model {
  constructor(port) {
    // Set during a turn. It takes a request, and gives parts of an answer, or {failure: {status, message}}.
    this.script = undefined
    this.server = createServer((request, response) => this.answer(request, response).catch(() => response.destroy()))
    this.listening = new Promise((done, fail) => this.server.on('error', fail).listen(port, '127.0.0.1', done).unref())
    this.listening.catch(() => {})
  }

  async answer(request, response) {
    // An idle keep-alive connection would look like a leaked handle.
    const send = (status, type, body) =>
      response.writeHead(status, { 'content-type': type, connection: 'close' }).end(body)
    const dialect = DIALECTS.get(request.url.split('?')[0].split('/').at(-1))
    if (!dialect) return send(404, 'application/json', '{}')
    const { failure, ...answer } = this.script?.({ path: request.url, body: await json(request) }) ?? {}
    if (!failure) return send(200, 'text/event-stream', dialect({ ...PLAIN, ...answer }))
    send(
      failure.status,
      'application/json',
      JSON.stringify({ type: 'error', error: { type: 'api_error', message: failure.message } }),
    )
  }
}
