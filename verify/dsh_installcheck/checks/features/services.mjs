// Answers the requests that code in this process sends to other machines, in the ways in which every service fails.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { syncBuiltinESMExports } from 'node:module'
import { Socket } from 'node:net'
import tls from 'node:tls'
import { isOutside, targetOf } from '../../run/probe/touches.cjs'

const refusal = (status, message) => (response) =>
  response
    .writeHead(status, { 'content-type': 'application/json', 'retry-after': '0', connection: 'close' })
    .end(JSON.stringify({ error: { message } }))

/** @type {Record<string, (response: import('node:http').ServerResponse) => void>} */
export const FAILURES = {
  'answers 401': refusal(401, 'Unauthorized'),
  'answers 429': refusal(429, 'Too many requests'),
  'answers 500': refusal(500, 'Internal error'),
  'answers 200 with an error': refusal(200, 'Quota exceeded'),
  'answers with an HTML page': (response) =>
    response
      .writeHead(200, { 'content-type': 'text/html', connection: 'close' })
      .end('<!doctype html><title>Sign in</title><p>Sign in to this network.</p>'),
  'cuts the connection': (response) =>
    void response.writeHead(200, { 'content-type': 'application/json', 'content-length': 1000 }).write('{"', () => {
      setTimeout(() => response.destroy(), 10)
    }),
}

/** Makes every service fail in one way, until the returned function is called. @param {string} failure */
export async function failEveryService(failure) {
  const server = createServer((request, response) => request.resume().on('end', () => FAILURES[failure](response)))
  await once(server.listen(0, '127.0.0.1').unref(), 'listening')
  const here = { host: '127.0.0.1', port: /** @type {Untyped} */ (server.address()).port }
  const { connect } = Socket.prototype
  const secureConnect = tls.connect
  const listenersIn = (given) => given.flat().filter((one) => typeof one === 'function')
  Socket.prototype.connect = function (...given) {
    return connect.apply(
      this,
      /** @type {Untyped} */ (isOutside(targetOf(given)) ? [here, ...listenersIn(given)] : given),
    )
  }
  // A plain socket stands in for a secure one, so that no certificate is needed.
  tls.connect = /** @returns {Untyped} */ (...given) => {
    if (!isOutside(targetOf(given)) || targetOf(given).socket) return Reflect.apply(secureConnect, tls, given)
    const socket = Object.assign(new Socket(), { encrypted: true, authorized: true, getPeerCertificate: () => ({}) })
    for (const listener of listenersIn(given)) socket.once('secureConnect', listener)
    return socket.connect(here, () => socket.emit('secureConnect'))
  }
  syncBuiltinESMExports()
  return () => {
    Socket.prototype.connect = connect
    tls.connect = secureConnect
    syncBuiltinESMExports()
    server.close()
  }
}
