// Preloaded into npm, to print the settings that npm's own loader found. `npm config list` withholds credentials.
// Standard input has pnpm's settings: the names of its files in npm's format, and the pairs of its config.yaml.
const fs = require('node:fs')
const path = require('node:path')
const { insideNpm } = require('./inside_npm.cjs')

// pnpm also takes ${NAME:-default} and ${NAME-default}, which npm leaves as they are.
const withDefaults = (text) =>
  text.replace(/(?<!\\)\$\{(\w+)(:?)-([^${}]*)\}/g, (_, name, colon, fallback) =>
    (colon ? process.env[name] : process.env[name] !== undefined) ? `\${${name}}` : fallback,
  )

function pairsOf(config, cwd, settings, file) {
  const parse = (key, text) => {
    const value = config.parseField(text, key, true)
    if (!text || !/(ca|cert|key)file$/.test(key)) return String(value ?? '')
    // npm looks for a relative file in the working folder, and pnpm looks beside the settings that name it.
    const named = config.parseField(text, 'registry', true).replace(/^~(?=[/\\])/, config.home)
    const candidates = [path.resolve(cwd, named), path.resolve(file ?? '.', '..', named)]
    return candidates.find(fs.existsSync) ?? candidates[0]
  }
  const expand = (key) => config.parseField(withDefaults(key), 'registry', true)
  return Object.entries(settings ?? {}).flatMap(([key, values]) =>
    [values].flat().map((raw) => [expand(key), parse(key, withDefaults(String(raw)))]),
  )
}

insideNpm((fromNpm, config) => {
  const pnpm = JSON.parse(fs.readFileSync(0, 'utf8'))
  const pairs = (settings, file) => pairsOf(config, pnpm.cwd, settings, file)
  const ofNpm = (name) => pairs(config.data.get(name)?.raw, config.data.get(name)?.source)
  const ofFile = (file) => (fs.existsSync(file) ? pairs(fromNpm('ini').parse(fs.readFileSync(file, 'utf8')), file) : [])
  // A later layer overrides an earlier one.
  const layers = [
    ofNpm('builtin'),
    ofNpm('global'),
    ofFile(pnpm.rc),
    ofNpm('user'),
    ofFile(pnpm.auth),
    ofNpm('project'),
    pairs(pnpm.yaml, pnpm.rc),
    ofNpm('env'),
    pairs(pnpm.env),
  ]
  return JSON.stringify({ layers, registry: config.defaults.registry })
})
