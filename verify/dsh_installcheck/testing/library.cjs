// A live host, for tests in JavaScript. library.d.cts describes each operation, and run/live.py how they talk.
const { spawn } = require('node:child_process')
const { randomBytes } = require('node:crypto')
const { once } = require('node:events')
const fs = require('node:fs')
const { connect, createServer } = require('node:net')
const { join } = require('node:path')
const { createInterface } = require('node:readline')
const { setTimeout: sleep } = require('node:timers/promises')

const LOOK_MS = 3
const START_MS = 900_000
const ANSWER_MS = 120_000
// Node has no name for this flag of Linux, which opens a socket's file without using it.
const O_PATH = 0o10000000

class Line {
  id = randomBytes(4).toString('hex')
  starts = 0
  asked = 0

  constructor(desk) {
    this.desk = desk
  }

  get name() {
    return `${this.id}.${this.starts}`
  }

  get whyEnded() {
    return this.read(`${this.name}.ended`)
  }

  async restart(session) {
    await this.stop()
    this.starts++
    this.asked = 0
    this.write(`${this.name}.start`)
    return this.ask(['ready', session], START_MS)
  }

  async stop() {
    if (!this.starts) return
    this.write(`${this.name}.stop`)
    await this.waitFor(`${this.name}.ended`, START_MS)
  }

  async ask(question, ms = ANSWER_MS) {
    const name = `${this.name}.${++this.asked}`
    this.write(name, JSON.stringify(question))
    const { value, error } = JSON.parse(await this.waitFor(name, ms))
    if (error !== undefined) throw new Error(error)
    return value
  }

  async waitFor(name, ms) {
    for (const deadline = Date.now() + ms; ; await sleep(LOOK_MS)) {
      const [ending, text] = [this.whyEnded, this.read(name)]
      if (text !== undefined) return text
      if (ending !== undefined || Date.now() > deadline || !fs.existsSync(this.desk))
        throw new Error(ending ?? 'The host does not answer.')
    }
  }

  read(name) {
    const file = join(this.desk, 'answers', name)
    return fs.lstatSync(file, { throwIfNoEntry: false })?.isFile() ? fs.readFileSync(file, 'utf8') : undefined
  }

  write(name, text = '') {
    const file = join(this.desk, 'asks', name)
    fs.writeFileSync(`${file}.new`, text)
    fs.renameSync(`${file}.new`, file)
  }
}

// Leads a connection into the sandbox. The plugin could replace the socket with a link to one of the user's.
function passOn(outer, socket) {
  const handle = fs.openSync(socket, O_PATH | fs.constants.O_NOFOLLOW)
  const inner = connect(`/proc/self/fd/${handle}`).once('close', () => fs.closeSync(handle))
  for (const [from, to] of [
    [outer, inner],
    [inner, outer],
  ])
    from
      .unref()
      .on('error', () => to.destroy())
      .pipe(to)
}

// The server ends, and cleans up, when its standard input does. So it also does if this process is killed.
async function serve({ plugin, host, scenario }) {
  const options = Object.entries({ host, scenario }).flatMap(([key, value]) => (value ? `--${key}=${value}` : []))
  /** @type {Untyped} */
  const server = spawn('dsh-installcheck', ['serve', ...(plugin ? [plugin] : []), ...options])
  let said = ''
  server.stderr.on('data', (text) => (said += text))
  const closed = once(server, 'close')
  const failed = closed.then(() => Promise.reject(new Error(`No host could be started. ${said}`)))
  const [desk] = await Promise.race([once(createInterface(server.stdout), 'line'), failed])
  for (const handle of [server, ...server.stdio]) handle.unref()
  function end() {
    for (const handle of [server, ...server.stdio]) handle.ref()
    server.stdin.end()
    return closed
  }
  return { desk, end }
}

/** @type {import('./library.d.cts').liveHost} */
async function liveHost(options = {}) {
  const given = process.env.DSH_INSTALLCHECK_DESK
  const { desk, end } = given ? { desk: given, end() {} } : await serve(/** @type {Untyped} */ (options))
  const line = new Line(desk)
  const door = createServer((outer) => passOn(outer, join(desk, 'answers', `${line.name}.page`))).unref()
  const ask = (...question) => line.ask(question)
  /** @type {import('./library.d.cts').LiveHost & {session: string}} */
  const host = {
    session: '',
    turn: (script = {}) => ask('turn', typeof script === 'string' ? { prompt: script } : script),
    callTool: (tool, input = {}) => ask('callTool', tool, input),
    command: (text) => ask('command', text),
    request: (path, sending = {}) => ask('request', path, sending),
    setting: (namespace, values) => ask('setting', namespace, values),
    profile: () => ask('profile'),
    compact: () => ask('compact'),
    requests: () => ask('requests'),
    events: () => ask('events'),
    service: (...entries) => ask('service', entries),
    serviceRequests: () => ask('serviceRequests'),
    async reset() {
      if (line.whyEnded !== undefined) await host.restart()
      host.session = await ask('reset')
    },
    async restart() {
      host.session = await line.restart(host.session)
    },
    async page() {
      const { address, isApart } = await ask('page')
      if (!isApart) return address
      if (!door.listening) await once(door.listen(0, '127.0.0.1'), 'listening')
      const { pathname, search } = new URL(address)
      return `http://127.0.0.1:${/** @type {Untyped} */ (door.address()).port}${pathname}${search}`
    },
    async close() {
      door.close()
      await line.stop()
      line.write(`${line.id}.close`)
      await end()
    },
  }
  await host.restart().catch(async (error) => {
    await host.close()
    throw error
  })
  return host
}

module.exports = { liveHost }
