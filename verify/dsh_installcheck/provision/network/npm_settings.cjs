// Preloaded into npm, to print the settings that npm's own loader found. `npm config list` withholds credentials.
// Standard input has pnpm's settings: the names of its files in npm's format, and the pairs of its config.yaml.
const fs = require('node:fs')
const path = require('node:path')
const { createRequire } = require('node:module')

// pnpm also takes ${NAME:-default} and ${NAME-default}, which npm leaves as they are.
const withDefaults = (text) =>
  text.replace(/(?<!\\)\$\{(\w+)(:?)-([^${}]*)\}/g, (_, name, colon, fallback) =>
    (colon ? process.env[name] : process.env[name] !== undefined) ? `\${${name}}` : fallback,
  )

let pnpm

function pairs(config, settings, file) {
  return Object.entries(settings ?? {}).flatMap(([key, values]) =>
    [values].flat().map((raw) => {
      const text = withDefaults(String(raw))
      let value = config.parseField(text, key, true)
      // npm takes a relative file from the working folder, and pnpm from beside the settings that name it.
      if (/(ca|cert|key)file$/.test(key) && text) {
        const named = config.parseField(text, 'registry', true).replace(/^~(?=[/\\])/, config.home)
        value =
          [path.resolve(pnpm.cwd, named), path.resolve(file ?? '.', '..', named)].find(fs.existsSync) ??
          path.resolve(pnpm.cwd, named)
      }
      return [config.parseField(withDefaults(key), 'registry', true), String(value ?? '')]
    }),
  )
}

function report(config, fromNpm) {
  pnpm = JSON.parse(fs.readFileSync(0, 'utf8'))
  const ofNpm = (name) => pairs(config, config.data.get(name)?.raw, config.data.get(name)?.source)
  const ofFile = (file) =>
    fs.existsSync(file) ? pairs(config, fromNpm('ini').parse(fs.readFileSync(file, 'utf8')), file) : []
  // From the weakest to the strongest.
  const layers = [
    ofNpm('builtin'),
    ofNpm('global'),
    ofFile(pnpm.rc),
    ofNpm('user'),
    ofFile(pnpm.auth),
    ofNpm('project'),
    pairs(config, pnpm.yaml, pnpm.rc),
    ofNpm('env'),
    pairs(config, pnpm.env),
  ]
  // npm takes an exit that it did not ask for as a failure.
  process.removeAllListeners('exit')
  // Nothing of npm runs after this, and a pipe is written to asynchronously on some systems.
  return new Promise(() =>
    process.stdout.write(JSON.stringify({ layers, registry: config.defaults.registry }), () => process.exit(0)),
  )
}

// A version manager's shim can be a Node program too, and is left to start the real npm.
const program = fs.realpathSync(process.argv[1] ?? process.execPath)
if (path.basename(program) === 'npm-cli.js') {
  const fromNpm = createRequire(program)
  const { prototype } = fromNpm('@npmcli/config')
  const { load } = prototype
  prototype.load = function () {
    return load.call(this).then(() => report(this, fromNpm))
  }
}
