// Loads the library for tests from the installed dsh-installcheck, so that the two have one version.
const { execFileSync } = require('node:child_process')

const printed = () => execFileSync('dsh-installcheck', ['library'], { encoding: 'utf8' }).trim()

exports.liveHost = require(process.env.DSH_INSTALLCHECK_LIBRARY ?? printed()).liveHost
