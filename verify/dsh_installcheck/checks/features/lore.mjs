// What earlier calls and the plugin's README have shown. A planned input names such a value by a placeholder, which
// is filled in as the call is made. So the same plan works in another home, where ids and paths differ.
import { objectIn } from './answers.mjs'

export const SESSION = '‹session›'
export const CWD = '‹cwd›'
const PLACEHOLDER = /‹([^›]+)›/g
export const isPlaceholder = (text) => /^‹[^›]+›$/.test(text)
const NAMES_A_THING = /(id|name|key|slug|path|file|handle|ref|token|hash|url)$/i
// These find ids in an answer that is prose.
const LABELLED = /\b(\w*(?:id|name|key))["']?\s*[:=：]\s*["'`]?([\w./-]{1,100})/gi
const UNLABELLED =
  /\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b|\b[a-z]+[-_](?=[\w-]*\d)[\w-]{1,60}|(?<=#)\d+|\b(?=[a-f]*\d)[\da-f]{8,40}\b/i
const MOST_KEYS = 200

const plain = (/** @type {string} */ name) => name.toLowerCase().replace(/[_-]|s$/g, '')

export class Lore {
  /** @type {Map<string, string | number>} The latest value of each key. */ values = new Map()

  /** @param {string} readme */
  constructor(readme = '') {
    this.readme = readme
  }

  /** Notes the names of things in a call that worked, and returns their keys. */
  learn(input, value, answer) {
    const data = typeof value === 'object' ? value : objectIn(answer)
    const inProse = [...answer.matchAll(LABELLED)].map(([, key, text]) => [key, text.replace(/\.$/, '')])
    const answered = data ? [...leavesOf(data)] : [...inProse, ['id', UNLABELLED.exec(answer)?.[0]]]
    const named = [...answered, ...leavesOf(input)].filter(([key, one]) => NAMES_A_THING.test(key) && isName(one))
    const found = new Map(named.slice(0, MOST_KEYS).reverse())
    for (const [key, one] of found) this.values.set(key, one)
    return [...found.keys()]
  }

  /** Lists the placeholders of the values that an argument of this name may want, the likeliest first. */
  placeholdersFor(name) {
    const wanted = plain(name)
    const keys = [...this.values.keys()].sort()
    const alike = keys.filter((key) => wanted.endsWith(plain(key)) || plain(key).endsWith(wanted))
    const ids = /(id|ref|handle|target)$/.test(wanted) ? keys.filter((key) => /id$/i.test(key)) : []
    const ranked = new Set([...keys.filter((key) => plain(key) === wanted), ...alike, ...ids])
    return [...ranked].slice(0, 3).map((key) => `‹${key}›`)
  }

  /** Gives the input of a plan. A placeholder that is a whole text keeps the type of its value. */
  fill(plan, session) {
    const meaningOf = (key) => ({ session, cwd: process.cwd() })[key] ?? this.values.get(key) ?? 'sample'
    const filled = (text) =>
      isPlaceholder(text) ? meaningOf(text.slice(1, -1)) : text.replace(PLACEHOLDER, (_, key) => meaningOf(key))
    return JSON.parse(JSON.stringify(plan), (_key, one) => (typeof one === 'string' ? filled(one) : one))
  }

  /** Lists the values that the README gives to an argument, as in `level: "daily"` or `--level daily`. */
  examplesFor(name) {
    const key = name.replace(/\W/g, '.')
    const given = new RegExp(
      String.raw`\b${key}["']?\s*[:=]\s*(?:"([^"\n]+)"|'([^'\n]+)'|([\w./-]+))|--${key}[ =]([\w./-]+)`,
      'g',
    )
    return [...this.readme.matchAll(given)].slice(0, 3).map((found) => found.slice(1).find(Boolean))
  }

  /** Lists what follows a command's name in the README and in other texts. */
  usesOf(command, ...texts) {
    const use = new RegExp(String.raw`/${command.replace(/\W/g, '.')} +([^\n\x60#（(—→]{1,100})`, 'g')
    return [...[...texts, this.readme].join('\n').matchAll(use)].map(([, rest]) =>
      rest.split(/ {2,}| - |\s\|\s/)[0].trim(),
    )
  }
}

const isName = (value) =>
  typeof value === 'number' || (typeof value === 'string' && value.length > 0 && value.length < 300)

function* leavesOf(data, key = '', depth = 0) {
  if (data === null || typeof data !== 'object') return yield [key, data]
  const entries = Array.isArray(data) ? data.slice(0, 1).map((item) => [key, item]) : Object.entries(data)
  if (depth < 5) for (const [name, item] of entries) yield* leavesOf(item, name, depth + 1)
}

/** Lists the keys of the placeholders in a plan. */
export const takenBy = (plan) => [...JSON.stringify(plan).matchAll(PLACEHOLDER)].map(([, key]) => key)
