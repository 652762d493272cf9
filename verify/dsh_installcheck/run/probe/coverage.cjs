// Node runs this before the host, since V8 counts only the functions of scripts that it compiles afterwards.
const { isMainThread } = require('node:worker_threads')

// The programs that a plugin starts must not load this tool's scripts. Those of the user's own options stay.
const options = process.env.NODE_OPTIONS?.replace(/--require "[^"]*\/(coverage|supply)\.cjs" ?/g, '')
if (options) process.env.NODE_OPTIONS = options
else delete process.env.NODE_OPTIONS

// This asks for each block to be counted. It names a folder, into which each Node that the host starts writes its count.
const folder = process.env.DSH_INSTALLCHECK_BLOCKS
if (folder) process.env.NODE_V8_COVERAGE = folder
delete process.env.DSH_INSTALLCHECK_BLOCKS

if (isMainThread && process.features.inspector) {
  const session = new (require('node:inspector').Session)()
  session.connect()
  session.post('Profiler.enable')
  session.post('Profiler.startPreciseCoverage', { callCount: Boolean(folder), detailed: Boolean(folder) })
  globalThis.dshInstallcheckCoverage = session
}
