// Answers the requests that code in this process sends to other machines. The code keeps its own addresses.
const { once } = require('node:events')
const { createServer } = require('node:http')
const { syncBuiltinESMExports } = require('node:module')
const { Socket } = require('node:net')
const { text } = require('node:stream/consumers')
const { setTimeout: sleep } = require('node:timers/promises')
const tls = require('node:tls')
const { isOutside, targetOf } = require('./touches.cjs')

const MOST_REQUESTS = 1000

/**
 * @typedef {{url: string, method?: string, status?: number, json?: unknown, body?: string,
 *   headers?: Record<string, string>, delay?: number, times?: number}} Service
 * @typedef {(response: import('node:http').ServerResponse) => void} Answer
 */

/** @param {Omit<Service, 'url'>} service @returns {Answer} */
const answerOf =
  ({ status = 200, json, body = '', headers }) =>
  (response) => {
    response.setHeader('content-type', json === undefined ? 'text/plain' : 'application/json')
    for (const [name, value] of Object.entries({ ...headers, connection: 'close' })) response.setHeader(name, value)
    response.writeHead(status).end(json === undefined ? body : JSON.stringify(json))
  }

const hostOf = (/** @type {Service} */ { url }) => new URL(url).hostname
const listenersIn = (given) => given.flat().filter((one) => typeof one === 'function')

class Services {
  /** @type {Service[]} The first that matches answers. */ imitated = []
  /** @type {Answer | undefined} While this is set, it answers every request to another machine. */ overriding
  /** @type {object[]} */ requests = []
  /** @type {(host: string) => void} */ onConnect = () => {}
  /** @type {Record<string, number>} */ #ports = {}
  /** @type {Promise<unknown> | undefined} */ #listening

  /** @param {Service[]} services */
  imitate(services) {
    this.imitated = services.map((service) => ({ ...service }))
    return services.length ? this.listen() : undefined
  }

  imitates(url) {
    return this.imitated.some((one) => url.startsWith(one.url))
  }

  listen() {
    this.#listening ??= Promise.all(
      ['http', 'https'].map(async (scheme) => {
        const server = createServer((request, response) =>
          this.serve(`${scheme}://${request.headers.host}${request.url}`, request, response),
        )
        await once(server.listen(0, '127.0.0.1').unref(), 'listening')
        this.#ports[scheme] = /** @type {Untyped} */ (server.address()).port
      }),
    ).then(() => this.#redirect())
    return this.#listening
  }

  /** A request that nothing matches loses its connection, as it does without a network. */
  async serve(url, request, response) {
    const { method, headers } = request
    const service = this.imitated.find(
      (one) => url.startsWith(one.url) && (one.method ?? method) === method && one.times !== 0,
    )
    const answer = this.overriding ?? (service && answerOf(service))
    if (service?.times && !this.overriding) service.times--
    const body = await text(request).catch(() => '')
    if (this.requests.length < MOST_REQUESTS) this.requests.push({ method, url, headers, body })
    if (service?.delay && !this.overriding) await sleep(service.delay * 1000, undefined, { ref: false })
    if (answer) answer(response)
    else response.destroy()
  }

  #takes(target) {
    const isTaken = isOutside(target) && (this.overriding || this.imitated.some((one) => hostOf(one) === target.host))
    if (isTaken) this.onConnect(target.host)
    return isTaken
  }

  #redirect() {
    const services = this
    const here = (scheme) => ({ host: '127.0.0.1', port: this.#ports[scheme] })
    const { connect } = Socket.prototype
    const secureConnect = tls.connect
    Socket.prototype.connect = function (...given) {
      const taken = services.#takes(targetOf(given))
      return connect.apply(this, /** @type {Untyped} */ (taken ? [here('http'), ...listenersIn(given)] : given))
    }
    // A plain socket stands in for a secure one, so that no certificate is needed.
    tls.connect = /** @returns {Untyped} */ (...given) => {
      if (targetOf(given).socket || !this.#takes(targetOf(given))) return Reflect.apply(secureConnect, tls, given)
      const socket = Object.assign(new Socket(), { encrypted: true, authorized: true, getPeerCertificate: () => ({}) })
      for (const listener of listenersIn(given)) socket.once('secureConnect', listener)
      return socket.connect(here('https'), () => socket.emit('secureConnect'))
    }
    syncBuiltinESMExports()
  }
}

// A single-file host loads this module once for the preload, and again for the probe.
globalThis.dshInstallcheckServices ??= new Services()
/** @type {Services} */
const services = globalThis.dshInstallcheckServices

module.exports = { answerOf, services }
