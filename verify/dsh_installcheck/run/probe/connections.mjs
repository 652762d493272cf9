// Connections that code in this process really tries.
import { errorMonitor } from 'node:events'
import { Socket } from 'node:net'

// Tells `listener` the error code of each that fails. Gives the function that stops it.
export function onFailedConnection(listener) {
  const { connect } = Socket.prototype
  const report = (error) => listener(String(error.code ?? error.name))
  Socket.prototype.connect = function (...target) {
    this.once(errorMonitor, report).once('connect', () => this.off(errorMonitor, report))
    return connect.apply(this, target)
  }
  return () => {
    Socket.prototype.connect = connect
  }
}
