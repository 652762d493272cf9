// Watches the network connections that code in this process tries to make.
import { errorMonitor } from 'node:events'
import { Socket } from 'node:net'

/** @type {Set<(code: string) => void>} */
const listeners = new Set()
const { connect } = Socket.prototype

// Other code wraps this method too, so the wrapper is never taken off again.
/** @this {Untyped} Node's types for a socket leave out `errorMonitor`. @param {Untyped} target */
Socket.prototype.connect = function (...target) {
  const watching = [...listeners]
  const report = (/** @type {NodeJS.ErrnoException} */ error) => {
    for (const listener of watching) listener(String(error.code ?? error.name))
  }
  if (watching.length) this.once(errorMonitor, report).once('connect', () => this.off(errorMonitor, report))
  return connect.apply(this, target)
}

/**
 * Calls `listener` with the error code of each connection that fails. Returns the function that stops watching.
 * @param {(code: string) => void} listener
 */
export function onFailedConnection(listener) {
  listeners.add(listener)
  return () => void listeners.delete(listener)
}
