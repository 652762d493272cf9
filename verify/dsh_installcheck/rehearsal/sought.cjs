// Preloaded into a trial's host. It notes what a plugin's own code looks for and does not find: a variable, a file or
// a terminal. This shows that a plugin may have failed only because the trial lacks something that the user has.
const fs = require('node:fs')
const { syncBuiltinESMExports } = require('node:module')
const { Stream } = require('node:stream')

const { file, pluginFolders } = JSON.parse(process.env.DSH_INSTALLCHECK_SOUGHT ?? '')
// Many libraries read these variables, and work without them.
const ROUTINE = /^(DEBUG|NODE_|DSH_|npm_|CI$|TERM|COLORTERM|NO_COLOR|FORCE_COLOR|XDG_)/
const { appendFileSync } = fs
const noted = new Set()

// Returns a function that notes what was missing. It does nothing unless a plugin's code called `wrapper`.
function noteFor(wrapper) {
  const caller = {}
  Error.captureStackTrace(caller, wrapper)
  const frame = decodeURI(
    String(caller.stack)
      .split('\n')[1]
      ?.replace(/%(?![\dA-F]{2})/g, '') ?? '',
  ).replaceAll('\\', '/')
  return (what) => {
    if (noted.has(what) || !pluginFolders.some((folder) => frame.includes(folder))) return
    noted.add(what)
    appendFileSync(file, `${what}\n`)
  }
}

function get(variables, name) {
  if (typeof name === 'string' && variables[name] === undefined && !ROUTINE.test(name)) noteFor(get)('variable')
  return variables[name]
}
process.env = new Proxy(process.env, { get, set: (variables, name, value) => Reflect.set(variables, name, value) })

function watchReads(owner, name) {
  const original = owner[name]
  owner[name] = function wrapper(path, ...rest) {
    if (!String(path).includes('node_modules') && !existsNow(path)) noteFor(wrapper)('file')
    return original.call(this, path, ...rest)
  }
}
for (const name of ['existsSync', 'readFileSync']) watchReads(fs, name)
for (const name of ['readFile', 'access']) watchReads(fs.promises, name)
syncBuiltinESMExports()

function existsNow(path) {
  try {
    return typeof path === 'number' || Boolean(fs.statSync(path))
  } catch {
    return false
  }
}

Object.defineProperty(Stream.prototype, 'isTTY', {
  configurable: true,
  get: function isTTY() {
    noteFor(isTTY)('terminal')
  },
  set(value) {
    Object.defineProperty(this, 'isTTY', { value, writable: true, configurable: true })
  },
})
