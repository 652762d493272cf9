// Preloaded into npm, to look up each [name, version or tag] of wanted.json. It prints a line for each that it found.
const fs = require('node:fs')
const { insideNpm, requestOptions } = require('./inside_npm.cjs')

insideNpm(async (fromNpm, config) => {
  const options = requestOptions(config)
  const { wanted, atOnce, manifests } = JSON.parse(fs.readFileSync('wanted.json', 'utf8'))
  const fetch = fromNpm('npm-registry-fetch')
  const pending = wanted.entries()
  // The short form of a package's page leaves out `dsh`.
  const headers = { accept: manifests ? 'application/json' : 'application/vnd.npm.install-v1+json, */*; q=0.8' }
  let registryFailed = false
  const work = async () => {
    for (const [number, [name, release]] of pending) {
      if (registryFailed) return
      try {
        const page = await fetch.json(`/${name.replace('/', '%2f')}`, { ...options, spec: name, headers })
        const found = page.versions[page['dist-tags']?.[release] ?? release]
        if (found)
          process.stdout.write(`${JSON.stringify([number, { name, version: found.version, dsh: found.dsh }])}\n`)
      } catch (error) {
        // If the registry fails or limits our rate, the caller's slower lookup retries and reports the error.
        registryFailed ||= error.statusCode !== 404
      }
    }
  }
  await Promise.all(Array.from({ length: atOnce }, work))
  return ''
})
