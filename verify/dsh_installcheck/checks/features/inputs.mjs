// Varies an input that has a JSON Schema, one argument at a time, and says whether the feature allows an input.
import { ARTICLE, fits } from '../../run/probe/arguments.mjs'
import { valuesIn } from '../../run/probe/prose.mjs'
import { isPlaceholder } from './lore.mjs'

/**
 * What came of a call. `read` has the arguments that the plugin's code read, if that could be seen.
 * @typedef {{ok: boolean, answer: string, status?: number, read?: Set<string>, clues: import('./clues.mjs').Clue[]}} Result
 * @typedef {{made: import('../../run/probe/arguments.mjs').Arguments, lore: import('./lore.mjs').Lore}} Sources
 * @typedef {{input: Untyped, rank: number}} Lead An input to try. A lower rank comes first.
 */
export const [NAMED, LIKELY, GUESSED] = [0, 1, 2]
const MOST_CHOICES = 24
const MOST_GUESSES = 6
const SAYS_REQUIRED = /required|must|needed|必填|必需|必须|需要/i

// Lists each place in an input that holds a value, or could hold one.
function* slotsOf(schema, value, path = []) {
  const properties = Object.entries(schema?.properties ?? {})
  if (Array.isArray(value) && value.length && schema.items) {
    const items = { description: schema.description, ...schema.items }
    yield { path: [...path, 0], name: path.at(-1), schema: items, value: value[0], required: true }
    yield* slotsOf(items, value[0], [...path, 0])
  } else if (value && typeof value === 'object' && path.length < 4)
    for (const [name, inner] of properties.filter(([, one]) => one && typeof one === 'object')) {
      yield {
        path: [...path, name],
        name,
        schema: inner,
        value: value[name],
        required: schema.required?.includes?.(name),
      }
      yield* slotsOf(inner, value[name], [...path, name])
    }
}

function withValue(input, path, value) {
  const [key, ...rest] = path
  const copy = Array.isArray(input) ? [...input] : { ...input }
  copy[key] = rest.length ? withValue(input[key], rest, value) : value
  return copy
}

/** Lists the values and the samples of types with which the code compares something of this name. */
export function comparedWith(name, clues) {
  const about = clues.filter((clue) => clue.about.includes(name))
  const samples = { string: 'sample', number: 1, boolean: true, array: ['sample'], object: {} }
  return [...new Set(about.map(({ value, type }) => value ?? samples[type]))].filter((one) => one !== undefined)
}

/** Lists the words with which the code compares anything. */
export const wordsIn = (clues) => [
  ...new Set(
    clues
      .map(({ value }) => value)
      .filter((one) => typeof one === 'string' && /^-{0,2}[\p{L}][\p{L}\d_-]*$/u.test(one)),
  ),
]

/** Lists the values to try in one place, with their ranks. @returns {[number, Untyped[]][]} */
function valuesFor({ name, schema, value, required }, { ok, answer, clues }, { made, lore }) {
  const choices = schema.enum ?? (schema.anyOf ?? schema.oneOf)?.map((one) => made.from(one, name))
  const absent = value === undefined ? [made.from(schema, name)] : required ? [] : [undefined]
  // A refusal often names the argument that is missing or wrong, and what it should be.
  const isNamed = !ok && answer.includes(name)
  const presence = /** @type {[number, Untyped[]]} */ ([
    isNamed ? NAMED : ok && value !== undefined ? GUESSED : LIKELY,
    absent,
  ])
  if (choices) return [[NAMED, choices], presence]
  if (schema.type === 'boolean') return [[LIKELY, [!value]]]
  if (schema.type === 'array' && value?.length)
    return [
      presence,
      [GUESSED, [[...value, value[0]]].filter(() => (schema.maxItems ?? 2) > value.length && !schema.uniqueItems)],
    ]
  const typed = (texts) => (/number|integer/.test(schema.type) ? texts.map(Number) : texts)
  const fitting = (values) => values.filter((one) => fits(schema, one) && !schema.format)
  const isPath = String(value).startsWith(made.folder)
  const guesses = isPath ? [made.folder, ...made.files.slice(2, 4), `${made.folder}/new-sample`] : [ARTICLE, 10]
  const learnt = lore.placeholdersFor(name).filter((one) => fits(schema, lore.fill(one)))
  return [
    [NAMED, [...learnt, ...fitting([...typed(valuesIn(schema.description)), ...comparedWith(name, clues)])]],
    presence,
    [LIKELY, fitting(typed([...lore.examplesFor(name), ...(isNamed ? valuesIn(answer) : [])]))],
    [GUESSED, fitting([...guesses, ...(ok ? [] : [...valuesIn(answer), ...wordsIn(clues)])]).slice(0, MOST_GUESSES)],
  ]
}

/** @param {Result} result @param {Sources} sources @returns {Lead[]} */
export function variationsOf(schema, input, result, sources) {
  const isRead = ({ path, value }) => value === undefined || !result.read?.size || result.read.has(path[0])
  return [...slotsOf(schema, input)]
    .filter(isRead)
    .flatMap((slot) =>
      valuesFor({ ...slot, name: String(slot.name) }, result, sources).flatMap(([rank, values]) =>
        values.slice(0, MOST_CHOICES).map((value) => ({ rank, input: withValue(input, slot.path, value) })),
      ),
    )
}

/** Whether the descriptions allow an input. The schema does, or it would not have been made. */
export function isAllowed(schema, input, { made }) {
  const slots = [...slotsOf(schema, input)]
  // A tool with several actions marks what only some of them need as optional.
  const hasActions = slots.some(
    (slot) => slot.required && (slot.schema.enum ?? valuesIn(slot.schema.description)).length > 1,
  )
  return slots.every(({ name, schema: { description = '', enum: choices, default: usual }, value }) => {
    if (value === undefined) return !(hasActions || SAYS_REQUIRED.test(description))
    if (typeof value !== 'string' || choices || value === usual || isPlaceholder(value)) return true
    const asked = [made.thingFor(String(name), description), ...valuesIn(description)].filter(Boolean)
    return !asked.length || asked.includes(value)
  })
}
