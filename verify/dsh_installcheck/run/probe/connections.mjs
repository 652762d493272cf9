// Watches the network connections that code in this process tries to make.
import { errorMonitor } from 'node:events'
import { Socket } from 'node:net'

/**
 * Calls `listener` with the error code of each connection that fails. Returns the function that stops watching.
 * @param {(code: string) => void} listener
 */
export function onFailedConnection(listener) {
  const { connect } = Socket.prototype
  const report = (/** @type {NodeJS.ErrnoException} */ error) => listener(String(error.code ?? error.name))
  /** @this {Untyped} Node's types for a socket leave out `errorMonitor`. @param {Untyped} target */
  Socket.prototype.connect = function (...target) {
    this.once(errorMonitor, report).once('connect', () => this.off(errorMonitor, report))
    return connect.apply(this, target)
  }
  return () => {
    Socket.prototype.connect = connect
  }
}
