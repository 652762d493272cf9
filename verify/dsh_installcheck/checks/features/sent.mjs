// Reads from the browser half's code which requests it sends to the plugin's routes.
import { initialOf } from '../../run/probe/programs.mjs'
import { keyOf, propertyOf, walk } from '../../run/probe/syntax.mjs'
import { literalOf } from './clues.mjs'

/** `body` has undefined for a value that is only known in the page. @typedef {{texts: string[], method?: string, body?: object}} Sent */
const DRAWS = /^_?(h|e|el|createElement|jsxs?|t|set[A-Z]\w*|use[A-Z]\w*|register|assign)$/
const METHOD = /^(get|post|put|patch|delete)/i
export const UNKNOWN = 'sample'

/** @returns {Sent[]} */
export function requestsIn(program) {
  const requests = []
  walk(program, (node) => {
    const callee = node.callee?.expressions?.at(-1) ?? node.callee
    const name = callee?.name ?? keyOf(callee) ?? ''
    if (node.type !== 'CallExpression' || DRAWS.test(name) || name === 'stringify') return
    const texts = node.arguments.map((given) => addressOf(given)).filter((text) => /^[\w/.?=&:%-]+$/.test(text))
    const object = node.arguments.map((given) => initialOf(given) ?? given).find(({ properties }) => properties)
    const method = literalOf(propertyOf(object, 'method')) ?? texts.find((text) => /^[A-Z]+$/.test(text)) ?? name
    const isOptions = ['body', 'method', 'headers', 'cache', 'signal'].some((key) => propertyOf(object, key))
    const body = bodyOf(isOptions ? propertyOf(object, 'body') : object)
    const named = texts.filter((text) => text !== UNKNOWN)
    if (named.length || body)
      requests.push({ texts: named, method: METHOD.exec(String(method))?.[0].toUpperCase(), body })
  })
  return requests
}

// Writes out an address that is put together from parts.
function addressOf(node, steps = 0) {
  const literal = literalOf(node)
  if (literal !== undefined || steps > 8) return String(literal ?? UNKNOWN)
  const { operator, left, right, quasis, expressions } = initialOf(node) ?? node
  const part = (inner) => (inner ? addressOf(inner, steps + 1) : '')
  if (operator === '+' && left) return part(left) + part(right)
  return quasis?.map(({ value }, place) => value.cooked + part(expressions[place])).join('') ?? UNKNOWN
}

function bodyOf(node, depth = 0) {
  const given = keyOf(node?.callee) === 'stringify' ? node.arguments[0] : node
  const properties = (initialOf(given) ?? given)?.properties?.filter(keyOf)
  const known = (value) => literalOf(value) ?? (depth < 2 ? bodyOf(value, depth + 1) : undefined)
  return properties && Object.fromEntries(properties.map((property) => [keyOf(property), known(property.value)]))
}
