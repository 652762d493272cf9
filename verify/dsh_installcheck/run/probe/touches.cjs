// Notes the names of what the plugin's code touches. It never keeps a value, an argument or a file's content.
const childProcess = require('node:child_process')
const dns = require('node:dns')
const fs = require('node:fs')
const { Socket } = require('node:net')
const { resolve, win32 } = require('node:path')
const { fileURLToPath } = require('node:url')

// This one takes both kinds of slash.
const { basename } = win32
const MOST_NAMES = 500
const LOOPBACK = /^(localhost|127\.[\d.]+|::1?|0\.0\.0\.0)$/
// Cordis only passes calls on, so its frames say nothing about who made them.
const OF_THE_HOST = /\/@deepseek-ai\/(?!cordis\/)|\/dsh_installcheck\//
// For each function that writes, the place of the argument that names its target.
const WRITERS = {
  ...Object.fromEntries(
    ['writeFile', 'appendFile', 'createWriteStream', 'mkdir', 'rm', 'unlink'].map((one) => [one, 0]),
  ),
  ...Object.fromEntries(['rename', 'copyFile', 'cp', 'symlink'].map((one) => [one, 1])),
}

/** Gives the options of a call of `connect`, which may also get a port and a host, or a list of its arguments. */
function targetOf(given) {
  const [first, second] = given.flat()
  return typeof first === 'object' ? first : { port: first, host: typeof second === 'string' ? second : undefined }
}

const isOutside = (target) => !LOOPBACK.test(target?.host ?? 'localhost')

/** Gives the first program of a shell's command line, after any variables that the line sets. */
const programIn = (line) =>
  basename(
    /^\s*(?:\w+=(?:"[^"]*"|'[^']*'|\S*)\s+)*(?:["']([^"']+)|([^\s;|&=]+)(?![^\s;|&]))/
      .exec(line)
      ?.slice(1)
      .find(Boolean) ?? '',
  )

const SHELL = /^((ba|da|z)?sh|cmd)(\.exe)?$/i
/** @param {string[]} argv */
const programOf = ([file, ...rest]) =>
  SHELL.test(basename(file)) && /^(-l?c|\/d)$/.test(rest[0])
    ? programIn(rest[0] === '/d' ? rest.at(-1) : rest[1])
    : basename(file)

// Lists the files of the calls that are under way. An awaiting caller may only have wrapped the host's own work.
function filesOnStack() {
  const { prepareStackTrace, stackTraceLimit } = Error
  /** @type {Untyped} */
  const holder = {}
  Object.assign(Error, { prepareStackTrace: (_error, sites) => sites, stackTraceLimit: 16 })
  Error.captureStackTrace(holder)
  const sites = holder.stack
  Object.assign(Error, { prepareStackTrace, stackTraceLimit })
  const files = Array.isArray(sites) ? sites.map((site) => !site.isAsync() && site.getFileName()) : []
  return files.filter((file) => file && file !== __filename).map((file) => file.replaceAll('\\', '/'))
}

/** Calls `listener` with the arguments of each call of a method. Its failure must not reach the caller. */
function before(object, name, listener) {
  const apply = (method, self, given) => {
    try {
      listener(...given)
    } catch {}
    return Reflect.apply(method, self, given)
  }
  if (typeof object?.[name] === 'function') object[name] = new Proxy(object[name], { apply })
}

class Touches {
  /** @type {Record<string, Set<string>>} */
  names = Object.fromEntries(
    ['machines', 'programs', 'variables', 'credentials', 'written'].map((one) => [one, new Set()]),
  )
  // How often the plugin has done something that may outlast this start, and how often it has listed a folder.
  changes = 0
  listings = 0
  services = new WeakSet()

  /** @param {RegExp} own It matches the files of the plugin. */
  constructor(own) {
    this.own = own
  }

  // The plugin may have called through Node or through a library of its own.
  isPlugins(files = filesOnStack()) {
    return this.own.test(files.find((file) => this.own.test(file) || OF_THE_HOST.test(file)) ?? '')
  }

  add(kind, name) {
    if (name && this.names[kind].size < MOST_NAMES) this.names[kind].add(String(name).slice(0, 300))
  }

  noteChange(kind, name) {
    if (!this.isPlugins()) return
    this.changes++
    this.add(kind, name)
  }

  watchNode() {
    // A request is sent long after its caller has returned, so only the control tells whose connection this is.
    before(Socket.prototype, 'connect', (...given) => {
      if (isOutside(targetOf(given))) this.add('machines', targetOf(given).host)
    })
    // Code may look a name up before it connects, and the sandbox has no name server.
    for (const resolver of [dns, dns.promises])
      before(resolver, 'lookup', (host) => isOutside({ host }) && this.isPlugins() && this.add('machines', host))
    before(childProcess.ChildProcess.prototype, 'spawn', ({ args }) => this.noteChange('programs', programOf(args)))
    before(childProcess, 'execSync', (line) => this.noteChange('programs', programIn(line)))
    for (const name of ['spawnSync', 'execFileSync'])
      before(childProcess, name, (file, ...rest) => {
        const argv = [file, ...(Array.isArray(rest[0]) ? rest[0] : [])]
        this.noteChange('programs', rest.at(-1)?.shell ? programIn(file) : programOf(argv))
      })
    this.watchFiles()
    this.watchVariables()
  }

  watchFiles() {
    const watch = (name, listener) => {
      for (const [object, key] of /** @type {Untyped} */ ([
        [fs, name],
        [fs, `${name}Sync`],
        [fs.promises, name],
      ]))
        before(object, key, listener)
    }
    // A descriptor was noted when it was opened.
    const write = (target) => {
      const path = target instanceof URL ? fileURLToPath(target) : target
      if (typeof path === 'string') this.noteChange('written', resolve(path))
    }
    for (const [name, place] of Object.entries(WRITERS)) watch(name, (...given) => write(given[place]))
    watch('open', (path, flags) => typeof flags === 'string' && /[wa+]/.test(flags) && write(path))
    for (const name of ['readdir', 'opendir', 'glob']) watch(name, () => (this.listings += Number(this.isPlugins())))
  }

  watchVariables() {
    let isCopying = false
    // Node reads variables for its own purposes, and copies them all for a child process.
    const isReading = (files = filesOnStack()) => !/^(node:|pkg\/)/.test(files[0]) && this.isPlugins(files)
    process.env = new Proxy(process.env, {
      get: (env, name) => {
        const isNew = typeof name === 'string' && !(this.names.variables.has(name) || name in Object.prototype)
        if (isNew && !(isCopying && name in env) && isReading()) this.add('variables', name)
        return env[/** @type {string} */ (name)]
      },
      // Node's own object takes a new value only from itself.
      set: (env, name, value) => Reflect.set(env, name, value),
      ownKeys: (env) => {
        if (isReading()) {
          this.add('variables', '*')
          isCopying = true
          queueMicrotask(() => (isCopying = false))
        }
        return Reflect.ownKeys(env)
      },
    })
    // V8 clones Node's own object, and refuses a proxy.
    globalThis.structuredClone = new Proxy(structuredClone, {
      apply: (clone, _self, [value, ...rest]) => clone(value === process.env ? { ...value } : value, ...rest),
    })
  }

  /** Watches what the plugin asks one of the host's services to do. */
  watchService(name, service) {
    if (Object(service) !== service || this.services.has(service)) return
    this.services.add(service)
    const listeners = {
      credentials: { resolve: (reference) => this.isPlugins() && this.add('credentials', reference) },
      subprocess: { spawn: ({ argv }) => this.noteChange('programs', programOf(argv)) },
      shell: { resolve: ({ command }) => this.noteChange('programs', programIn(command)) },
      settings: { update: () => (this.changes += Number(this.isPlugins())) },
    }
    for (const [method, listener] of Object.entries(listeners[name] ?? {})) before(service, method, listener)
  }

  // The host announces an event of a conversation inside the call that appends it.
  noteEvent() {
    this.changes += Number(filesOnStack().some((file) => this.own.test(file)))
  }

  describe() {
    return Object.fromEntries(Object.entries(this.names).map(([kind, names]) => [kind, [...names].sort()]))
  }
}

module.exports = { Touches, isOutside, programIn, programOf, targetOf }
