// Preloaded into a trial's host. It notes what a plugin's own code looks for and does not find: a variable, a file or
// a terminal. That is the evidence that a failure may be for want of something of the user's.
const fs = require('node:fs')
const { syncBuiltinESMExports } = require('node:module')
const { Stream } = require('node:stream')

const { file, pluginFolders } = JSON.parse(process.env.DSH_INSTALLCHECK_SOUGHT)
// Libraries read these as a matter of course.
const ROUTINE = /^(DEBUG|NODE_|DSH_|npm_|CI$|TERM|COLORTERM|NO_COLOR|FORCE_COLOR|XDG_)/
const { appendFileSync } = fs
const noted = new Set()

// Gives the function that notes `what`, which does nothing unless a plugin called `wrapper`.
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

for (const [owner, name] of [
  [fs, 'existsSync'],
  [fs, 'readFileSync'],
  [fs.promises, 'readFile'],
  [fs.promises, 'access'],
]) {
  const original = owner[name]
  owner[name] = function wrapper(path, ...rest) {
    if (!String(path).includes('node_modules') && !existsNow(path)) noteFor(wrapper)('file')
    return original.call(this, path, ...rest)
  }
}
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
