// Without a sandbox, this refuses the connections of this Node to other machines, and counts them in a file.
// It keeps honest code off the network. Code that wants to get around it can.
const { Socket: Datagrams } = require('node:dgram')
const dns = require('node:dns')
const { appendFileSync } = require('node:fs')
const { syncBuiltinESMExports } = require('node:module')
const { Socket, isIP } = require('node:net')
const { isOutside, targetOf } = require('./touches.cjs')

const tally = process.env.DSH_INSTALLCHECK_REFUSED

function refusal(syscall, code, host) {
  try {
    if (tally) appendFileSync(tally, '.')
  } catch {}
  return Object.assign(new Error(`${syscall} ${code} ${host}`), { code, syscall })
}

const { connect } = Socket.prototype
/** @this {Untyped} */
Socket.prototype.connect = function (...given) {
  if (!isOutside(targetOf(given))) return Reflect.apply(connect, this, given)
  // While this is set, Node holds back what is written.
  this.connecting = true
  const error = refusal('connect', 'ENETUNREACH', targetOf(given).host)
  setImmediate(() => this.destroy(error))
  return this
}

const { lookup } = dns
const isOutsideName = (host) => host && !isIP(host) && isOutside({ host })
dns.lookup = new Proxy(lookup, {
  apply: (_lookup, self, given) =>
    isOutsideName(given[0])
      ? void setImmediate(given.at(-1), refusal('getaddrinfo', 'EAI_AGAIN', given[0]))
      : Reflect.apply(lookup, self, given),
})
dns.promises.lookup = new Proxy(dns.promises.lookup, {
  apply: (lookup, self, given) =>
    isOutsideName(given[0])
      ? Promise.reject(refusal('getaddrinfo', 'EAI_AGAIN', given[0]))
      : Reflect.apply(lookup, self, given),
})
// Nothing listens on the discard port, so a question to a name server fails at once.
dns.setServers(['127.0.0.1:9'])

for (const method of ['send', 'connect']) {
  Datagrams.prototype[method] = new Proxy(Datagrams.prototype[method], {
    apply(original, socket, given) {
      const host = given.slice(1).find((one) => typeof one === 'string')
      if (!isOutside({ host })) return Reflect.apply(original, socket, given)
      const report = typeof given.at(-1) === 'function' ? given.at(-1) : (error) => socket.emit('error', error)
      setImmediate(report, refusal(method, 'ENETUNREACH', host))
    },
  })
}
syncBuiltinESMExports()
