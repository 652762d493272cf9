// For a file that is preloaded into npm, to make requests with npm's own client, and with the proxies, certificates
// and tokens that npm's own loader found. `work` gives the text to print, and npm's command is never run.
const fs = require('node:fs')
const path = require('node:path')
const { createRequire } = require('node:module')

module.exports = (work) => {
  const program = fs.realpathSync(process.argv[1] ?? process.execPath)
  if (path.basename(program) !== 'npm-cli.js') return
  const fromNpm = createRequire(program)
  const { prototype } = fromNpm('@npmcli/config')
  const { load } = prototype
  prototype.load = async function () {
    await load.call(this)
    const text = await work(fromNpm, { ...this.flat, cache: null, retry: { retries: 0 } })
    // npm takes an exit that it did not ask for as a failure.
    process.removeAllListeners('exit')
    return new Promise(() => process.stdout.write(text, () => process.exit(0)))
  }
}
