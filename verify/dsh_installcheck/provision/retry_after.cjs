// Preloaded into npm, to print the Retry-After of one address, which no installer shows. The request is made by npm's
// own client, with the proxies, certificates and tokens that npm's own loader found.
const fs = require('node:fs')
const path = require('node:path')
const { createRequire } = require('node:module')

const program = fs.realpathSync(process.argv[1] ?? process.execPath)
if (path.basename(program) === 'npm-cli.js') {
  const fromNpm = createRequire(program)
  const { prototype } = fromNpm('@npmcli/config')
  const { load } = prototype
  prototype.load = async function () {
    await load.call(this)
    const options = { ...this.flat, cache: null, retry: { retries: 0 } }
    const header = await fromNpm('npm-registry-fetch')(process.env.FAILED_ADDRESS, options)
      .then(() => '', (error) => String(error.headers?.['retry-after'] ?? ''))
    // npm takes an exit that it did not ask for as a failure.
    process.removeAllListeners('exit')
    return new Promise(() => process.stdout.write(header, () => process.exit(0)))
  }
}
