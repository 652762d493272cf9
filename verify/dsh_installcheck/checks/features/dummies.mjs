// Finds the variables, credentials and settings that the plugin asks for, and gives them dummy values.
import { ADDRESS } from '../../run/probe/arguments.mjs'
import { parseFile } from '../../run/probe/programs.mjs'
import { textsIn } from '../../run/probe/syntax.mjs'

// It has the three parts of a JSON Web Token, since code takes keys apart.
export const KEY = 'sample.eyJzdWIiOiJzYW1wbGUifQ.sample'
const SECRET = /(api_?key|_key|[a-z]Key|token|secret|password|app_?id|client_?id)$/i
const IS_AN_ADDRESS = /(url|endpoint|webhook)$/i
const VARIABLE = /\b[A-Z][A-Z\d]*(?:_[A-Z\d]+)+\b/g
// The codes of errors look like variables.
const CODE = /^(ERR|MISSING|INVALID|NO|BAD|UNKNOWN|EXPIRED)_/
const SETTINGS = /^(raw|user|resolved|plugin)?(config|cfg|settings|options)$/i
const MOST_VARIABLES = 30

const dummyFor = (name) => (IS_AN_ADDRESS.test(name) ? ADDRESS : SECRET.test(name) ? KEY : 'sample')

/**
 * Gives a value to each variable that the code names like a secret, or that it reads and a refusal names. dsh looks a
 * credential up among the variables.
 * @param {import('./reach.mjs').Reach} reach @param {string[]} refusals
 */
export function wantedVariables(reach, refusals) {
  const files = [...reach.seen.keys()]
  const read = files.flatMap((file) => reach.cluesOf(file)).filter(({ about, key }) => key && about[0] === 'env')
  const texts = files.flatMap((file) => textsIn(parseFile(file, reach.parserFolder)))
  const secrets = [...read.map(({ key }) => key), ...texts].filter(
    (text) => text.match(VARIABLE)?.[0] === text && SECRET.test(text),
  )
  const named = refusals
    .flatMap((answer) => answer.match(VARIABLE) ?? [])
    .filter((name) => read.some(({ key }) => key === name))
  const names = [...new Set([...named, ...secrets])].filter((name) => !(name in process.env || CODE.test(name)))
  return Object.fromEntries(names.slice(0, MOST_VARIABLES).map((name) => [name, dummyFor(name)]))
}

// Fills the empty secrets and addresses of a schema of dsh's kind, and turns on what is off by default.
function dummiesIn({ dict = {} } = {}, present = {}, depth = 0) {
  const filled = Object.entries(dict).map(([name, { type, meta, dict: inner }]) => {
    if (inner) return [name, depth < 3 && dummiesIn({ dict: inner }, present[name] ?? {}, depth + 1)]
    if (present[name]) return [name]
    if (type === 'boolean') return [name, /^enable|Enabled$/.test(name)]
    const isAsked = meta?.role === 'secret' || meta?.required || SECRET.test(name) || IS_AN_ADDRESS.test(name)
    return [name, type === 'string' && isAsked && dummyFor(name)]
  })
  const given = filled.filter(([, value]) => value)
  return given.length ? Object.fromEntries(given) : undefined
}

const merged = (base, patch) =>
  typeof patch === 'object'
    ? { ...base, ...Object.fromEntries(Object.entries(patch).map(([key, one]) => [key, merged(base?.[key], one)])) }
    : patch

/**
 * Lists the changes that give the plugin's rows and settings their dummy values.
 * @param {RunningProbe['host']} host @param {import('./reach.mjs').Reach} reach @param {string[]} rows @param {string[]} namespaces
 */
export function wantedSettings(host, reach, rows, namespaces) {
  // A row without a schema shows what it wants by reading it.
  const clues = [...reach.seen.keys()].flatMap((file) => reach.cluesOf(file))
  const read = clues.filter(({ about, key }) => key && SECRET.test(key) && SETTINGS.test(about[0]))
  const implied = { dict: Object.fromEntries(read.map(({ key }) => [key, { type: 'string' }])) }
  const settings = host.get('settings')
  const changes = namespaces.flatMap((name) => {
    const { schema, resolved } = settings.registrations?.get(name) ?? {}
    const patch = dummiesIn(schema, resolved)
    return patch ? [() => settings.update(name, patch)] : []
  })
  for (const entry of host.loader.entries()) {
    const { options, fiber } = entry
    const patch =
      rows.includes(options.name) && fiber && dummiesIn(fiber.runtime?.Config ?? implied, fiber.config ?? {})
    if (patch)
      changes.push(() => entry.update({ config: merged(options.config, patch) }).then(() => host.loader.await()))
  }
  return changes
}
