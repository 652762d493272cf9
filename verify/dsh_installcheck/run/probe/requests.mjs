// Watches the host's web server from inside, where the throw of a route's handler can be seen.
import { describeEscaped } from './thrown.mjs'

const BODY_LIMIT = 8000

/**
 * Calls `listener` when a request that has a route is answered. Returns the function that stops watching.
 * @param {RunningProbe} probe
 * @param {(served: {method: string, path: string, route: string, status: number, body: string, readsInput: boolean,
 *   escaped?: import('./thrown.mjs').Throw}) => void} listener
 */
export function onServed({ host, throws }, listener) {
  const server = host.original('webServer')
  const match = server.match
  server.match = function (path) {
    const route = match.call(this, path)
    // After 0.2.2-rc.2, a handler also gets the caller, and the host's own handlers answer nobody else.
    return route && { ...route, handler: (request, response, ...rest) => serve(route, path, request, response, rest) }
  }
  async function serve(route, path, request, response, rest) {
    const servedBy = host.fetchRoutes.get(path)?.methods.has(request.method) ? path : route.path
    const served = { method: request.method, path, route: servedBy, body: '', readsInput: false }
    const report = (more) => listener({ ...served, status: response.statusCode, ...more })
    noteReads(request, ['url', 'headers'], throws, () => (served.readsInput = true))
    for (const method of ['write', 'end']) {
      const send = response[method]
      response[method] = function (chunk, ...rest) {
        if ((typeof chunk === 'string' || ArrayBuffer.isView(chunk)) && served.body.length < BODY_LIMIT)
          served.body += Buffer.from(/** @type {Untyped} */ (chunk).slice(0, BODY_LIMIT)).toString()
        if (method === 'end') report()
        return send.call(this, chunk, ...rest)
      }
    }
    try {
      await route.handler(request, response, ...rest)
    } catch (error) {
      served.escaped = describeEscaped(error)
      if (response.headersSent) report()
      throw error
    }
  }
  return () => delete server.match
}

/** Calls `listener` when the plugin's code reads one of these properties. @param {import('./throws.mjs').Throws} throws */
export function noteReads(object, keys, throws, listener) {
  for (const key of keys) {
    let value = object[key]
    const get = () => {
      if (throws.isOwn(new Error().stack ?? '')) listener(key)
      return value
    }
    Object.defineProperty(object, key, { get, set: (next) => (value = next), enumerable: true, configurable: true })
  }
  return object
}
