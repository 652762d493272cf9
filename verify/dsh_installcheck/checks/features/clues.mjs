// What code says about the input that it wants: the values with which it compares, and the keys that it reads.
import { initialOf } from '../../run/probe/programs.mjs'
import { enclosingFunction, isFunction, keyOf, textOf, walk } from '../../run/probe/syntax.mjs'

/**
 * A clue counts once the code at `at` has run. `about` has the names in the expression that is compared or read.
 * It has a `value`, a `type` that is tested for, or a `key`.
 * @typedef {{at: number, about: string[], value?: string | number | boolean, type?: string, key?: string}} Clue
 */
const TESTS_A_MEMBER = new Set(['includes', 'has', 'indexOf', 'get', 'hasOwn'])
const TESTS_A_TEXT = new Set(['startsWith', 'endsWith', 'includes'])
const MOST_NAMES = 12
const MOST_VALUES = 40

/** @returns {Clue[]} */
export function cluesIn(program) {
  const clues = []
  walk(program, (node) => {
    // The next branch of a function is a step away, so its comparisons count although they have not run.
    for (const [subject, values] of comparisons(node)) {
      const at = enclosingFunction(node)?.body.start ?? node.start
      const field = subject.operator === 'typeof' ? 'type' : 'value'
      const literals = values.slice(0, MOST_VALUES).filter((value) => value !== undefined)
      const about = literals.length ? namesIn(subject) : []
      clues.push(...literals.map((value) => ({ at, about, [field]: value })))
    }
    if (keyOf(node.callee) === 'isArray' && node.arguments[0])
      clues.push({ at: node.start, about: namesIn(node.arguments[0]), type: 'array' })
    for (const [object, key] of reads(node)) if (key) clues.push({ at: node.start, about: namesIn(object), key })
  })
  return clues
}

/** Gives the text, number or switch that a node stands for. */
export function literalOf(node) {
  const given = node?.object ? tableOf(node.object)?.properties?.find((one) => keyOf(one) === keyOf(node))?.value : node
  const source = initialOf(given) ?? given
  return ['number', 'boolean'].includes(typeof source?.value) ? source.value : textOf(source)
}

// Finds the list or object that a node stands for, also inside `new Set(...)` or `Object.freeze(...)`.
function tableOf(node) {
  const source = initialOf(node) ?? node
  const inner = source?.type === 'NewExpression' || keyOf(source?.callee) === 'freeze' ? source.arguments[0] : source
  return initialOf(inner) ?? inner
}

function membersOf(node) {
  const { elements, properties } = tableOf(node) ?? {}
  return properties?.map(keyOf) ?? elements?.map((item) => literalOf(item?.elements?.[0] ?? item)) ?? []
}

// Lists each expression that a node tests, with the values that it is tested for.
function comparisons(node) {
  const { type, left, right, callee, arguments: given } = node
  if (type === 'SwitchStatement') return [[node.discriminant, node.cases.map(({ test }) => literalOf(test))]]
  if (type === 'MemberExpression' && node.computed)
    return [[node.property, tableOf(node.object)?.properties?.map(keyOf) ?? []]]
  if (node.operator === 'in') return [[left, membersOf(right)]]
  if (type === 'BinaryExpression' && /^[=!]=/.test(node.operator))
    return [
      [left, [literalOf(right)]],
      [right, [literalOf(left)]],
    ]
  if (node.regex?.pattern.startsWith('^\\/')) return [[node, [pathLike(node.regex.pattern)]]]
  if (type !== 'CallExpression' || !given.length) return []
  return [
    ...(TESTS_A_MEMBER.has(keyOf(callee)) ? [[given.at(-1), membersOf(given[1] ? given[0] : callee.object)]] : []),
    ...(TESTS_A_TEXT.has(keyOf(callee)) ? [[callee.object, [literalOf(given[0])]]] : []),
  ]
}

// Writes a path that a pattern matches. A choice of words gives its first, and any other varying part an id.
const pathLike = (pattern) =>
  pattern
    .replace(/\((?:\?:)?([\w-]+)(?:\|[\w-]+)*\)/g, '$1')
    .replace(/\([^()]*\)|(?:\[[^\]]*\]|\\[dw]|\.)[+*]/g, '‹id›')
    .replace(/\\\/\?|[\\^$]/g, '')

// Lists each object from which a node reads a key, with that key.
function reads(node) {
  const { type, parent } = node
  if (type === 'MemberExpression') return parent.callee === node ? [] : [[node.object, keyOf(node)]]
  if (type === 'CallExpression') return keyOf(node.callee) === 'get' ? [[node.callee, textOf(node.arguments[0])]] : []
  if (type !== 'ObjectPattern') return []
  return parent.init ? node.properties.map((property) => [parent.init, keyOf(property)]) : []
}

// Lists the names in an expression, nearest first. A variable adds those of the expression that it starts with.
function namesIn(root) {
  const names = new Set()
  const pending = new Set([root])
  for (const node of pending) {
    if (names.size >= MOST_NAMES) break
    const { parent } = node.variable?.id ?? {}
    const own = [
      node.name,
      keyOf(node),
      parent?.type === 'Property' && keyOf(parent),
      node.parent.callee && textOf(node),
    ]
    for (const name of own.filter(Boolean)) names.add(name)
    const inner = [
      node.object,
      node.callee,
      node.argument,
      node.expression,
      node.left,
      node.consequent,
      initialOf(node),
    ]
    for (const next of [...inner, node.arguments?.[0]]) if (next?.type && !isFunction(next)) pending.add(next)
  }
  return [...names]
}
