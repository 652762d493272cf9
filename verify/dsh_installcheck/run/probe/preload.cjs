// Node runs this before the host. It starts what must be watched before any code of the plugin is loaded.
const { readFileSync } = require('node:fs')
const { isMainThread } = require('node:worker_threads')
const { services } = require('./services.cjs')
const { Touches } = require('./touches.cjs')

// The programs that a plugin starts must not load this tool's scripts. Those of the user's own options stay.
const options = process.env.NODE_OPTIONS?.replace(/--require "[^"]*\/(preload|supply)\.cjs" ?/g, '')
if (options) process.env.NODE_OPTIONS = options
else delete process.env.NODE_OPTIONS

// This asks for each block to be counted. It names a folder, into which each Node that the host starts writes its count.
const folder = process.env.DSH_INSTALLCHECK_BLOCKS
if (folder) process.env.NODE_V8_COVERAGE = folder
const packages = process.env.DSH_INSTALLCHECK_PACKAGES
const task = process.env.DSH_INSTALLCHECK_TASK
delete process.env.DSH_INSTALLCHECK_TASK
delete process.env.DSH_INSTALLCHECK_BLOCKS
delete process.env.DSH_INSTALLCHECK_PACKAGES

// A plugin may ask a service as it starts, before the probe has.
if (task) services.imitate(JSON.parse(readFileSync(task, 'utf8')).services)

if (isMainThread && process.features.inspector) {
  const session = new (require('node:inspector').Session)()
  const own = `/node_modules/(${packages})/`
  const touches = new Touches(new RegExp(own))
  touches.watchNode()
  services.onConnect = (host) => touches.add('machines', host)
  /** @type {Preloaded} */
  const preloaded = { session, thrown: [], onThrow: (error) => void preloaded.thrown.push(error), touches }
  globalThis.dshInstallcheckPreloaded = preloaded
  session.connect()
  // V8 counts only the functions of scripts that it compiles afterwards.
  session.post('Profiler.enable')
  session.post('Profiler.startPreciseCoverage', { callCount: Boolean(folder), detailed: Boolean(folder) })
  // A session in the same thread cannot hold the program, which goes on when this listener returns.
  session.on('Debugger.paused', ({ params }) => preloaded.onThrow(params.data ?? {}))
  session.post('Debugger.enable')
  // The host throws often as it loads, and each pause takes time. The probe lifts this when it watches a call.
  session.post('Debugger.setBlackboxPatterns', { patterns: [`^(?!.*${own})`] })
  session.post('Debugger.setPauseOnExceptions', { state: 'all' })
}
