// Lets a script that is preloaded into npm work with npm's own modules, and with the settings that npm has loaded.
// `work` gets npm's `require` and its settings, and returns the text to print. npm's command is never run.
const fs = require('node:fs')
const path = require('node:path')
const { createRequire } = require('node:module')

exports.insideNpm = (work) => {
  const program = fs.realpathSync(process.argv[1] ?? process.execPath)
  // A version manager's shim can be a Node program too. It is left alone, so that it starts the real npm.
  if (path.basename(program) !== 'npm-cli.js') return
  const fromNpm = createRequire(program)
  const { prototype } = fromNpm('@npmcli/config')
  const { load } = prototype
  prototype.load = async function () {
    await load.call(this)
    const text = await work(fromNpm, this)
    // npm takes an exit that it did not ask for as a failure.
    process.removeAllListeners('exit')
    // The promise never settles, so npm does not go on while the text is being written.
    return new Promise(() => process.stdout.write(text, () => process.exit(0)))
  }
}

// These options make npm's HTTP client use the user's proxies, certificates and tokens.
exports.requestOptions = (config) => ({ ...config.flat, cache: null, retry: { retries: 0 } })
