// Follows an expression backwards, to the function, object or text that it stands for.

import { isRead, wholePattern, writesAt } from '../../run/probe/names.mjs'
import { isClass, isFunction, keyOf, nameOf, propertyOf, textOf, walk } from '../../run/probe/syntax.mjs'

const MOST_STEPS = 24
const MOST_TEXTS = 32
const OVER_ITEMS = new Set(['forEach', 'map', 'flatMap'])

export const isNothing = (node) => node.name === 'undefined' || node.raw === 'null' || node.operator === 'void'
export const isCallee = (node) => node.parent.callee === node
export const isCalledAtOnce = (fn) => isCallee(fn) || (keyOf(fn.parent) === 'call' && fn.parent.object === fn)

function memoized(compute) {
  const known = new WeakMap()
  return (key) => (known.has(key) ? known.get(key) : known.set(key, compute(key)).get(key))
}

export function moduleOf(node) {
  while (node.parent) node = node.parent
  return node.module
}

// Lists the writes that give a variable a value other than null or undefined.
export const writesOf = memoized((variable) =>
  variable.mentions
    .flatMap(writesAt)
    .filter(({ value }) => !(value && isNothing(value)))
    .slice(),
)

export const readsOf = memoized((variable) =>
  [variable, ...(variable.importers ?? [])].flatMap(({ mentions }) => mentions.filter(isRead)).slice(),
)

export const returnsOf = memoized((fn) => {
  const results = fn.expression ? [fn.body] : []
  if (!fn.expression)
    walk(fn.body, (node) => {
      if (node.type === 'ReturnStatement' && node.argument) results.push(node.argument)
      return !node.type.endsWith('Expression') && !isFunction(node)
    })
  return results.map((result) => result.expressions?.at(-1) ?? result).filter((result) => !isNothing(result))
})

// Lists the places that name a function, to call it, pass it on or export it.
export const mentionsOf = memoized((fn) => {
  const { parent } = fn
  if (parent.value === fn && parent.kind === 'constructor') return mentionsOf(parent.parent.parent)
  if (parent.value === fn && parent.parent.type === 'ClassBody')
    return parent.parent.parent.fields?.get(keyOf(parent)) ?? []
  const name = parent.init === fn ? parent.id : fn.type.endsWith('Declaration') ? fn.id : undefined
  return name?.variable ? readsOf(name.variable) : []
})

export const callsOf = memoized((fn) =>
  (isCallee(fn) ? [fn] : mentionsOf(fn).filter(isCallee)).map((callee) => callee.parent),
)

function exportOf(module, name, steps = 0) {
  if (!module || steps > MOST_STEPS) return undefined
  const found = module.exports.get(name)
  if (found?.type === 'Reexport') return exportOf(found.module, found.name, steps + 1)
  if (found || module.searching) return found
  module.searching = true
  const starred = module.stars.map((star) => exportOf(star, name, steps + 1)).find(Boolean)
  module.searching = false
  return starred
}

export function importedBy(variable) {
  const node = variable.id.parent
  const { parent } = node
  if (node.type === 'ImportNamespaceSpecifier') return parent.target
  const name = node.imported ? nameOf(node.imported) : 'default'
  return parent.target && (exportOf(parent.target, name) ?? memberOf(parent.target, name))
}

// Returns the earliest node or module that the value certainly comes from, or undefined for an unknown member.
export function origin(node, steps = 0) {
  if (!node || steps > MOST_STEPS) return undefined
  const next = (other) => origin(other, steps + 1)
  switch (node.type) {
    case 'Identifier':
      return node.variable ? (ofVariable(node.variable, steps) ?? node) : node
    case 'SequenceExpression':
      return next(node.expressions.at(-1))
    case 'AwaitExpression':
      return next(node.argument)
    case 'ChainExpression':
      return next(node.expression)
    case 'AssignmentExpression':
      return node.operator === '=' ? next(node.right) : node
    case 'ThisExpression':
      return node.owner
    case 'MemberExpression':
      return memberOf(next(node.object), keyOf(node), steps + 1)
    case 'ImportExpression':
      return ownModule(node, node.source) ?? node
    case 'CallExpression':
      if (node.callee.name === 'require') return ownModule(node, node.arguments[0]) ?? node
      return keyOf(node.callee) === 'freeze' ? next(node.arguments[0]) : node
    default:
      return node
  }
}

function ownModule(node, source) {
  const { program, name } = moduleOf(node) ?? {}
  const specifier = textOf(source)
  return specifier && program?.files.isOwn(specifier) ? program.load(specifier, name) : undefined
}

function ofVariable(variable, steps) {
  const definition = wholePattern(variable.id).parent
  if (definition.id === variable.id && (isFunction(definition) || isClass(definition))) return definition
  if (definition.local) return origin(importedBy(variable), steps + 1)
  if (definition.type !== 'VariableDeclarator' || writesOf(variable).length !== 1) return undefined
  const [{ identifier, value, partial }] = writesOf(variable)
  const { parent } = identifier
  if (!partial) return origin(value, steps + 1)
  return parent.type === 'Property' && parent.parent.parent.init === value
    ? memberOf(origin(value, steps + 1), keyOf(parent), steps + 1)
    : undefined
}

const membersByKey = memoized(
  (holder) => new Map((holder.properties ?? holder.body.body).map((member) => [keyOf(member), member.value])),
)

// Finds the members that are assigned after the definition, as in `apply.inject = [...]`.
const assignedByKey = memoized(
  (holder) =>
    new Map(
      mentionsOf(holder)
        .filter((read) => read.parent.object === read && read.parent.parent.left === read.parent)
        .map(({ parent }) => [keyOf(parent), parent.parent.right]),
    ),
)

export function memberOf(holder, key, steps = 0) {
  if (!holder || key === undefined || steps > MOST_STEPS) return undefined
  if (holder.type === 'Module') {
    const own = exportOf(holder, key)
    const whole = holder.ast.sourceType === 'script' && holder.exports.get('default')
    return own ? origin(own, steps + 1) : whole ? memberOf(origin(whole, steps + 1), key, steps + 1) : undefined
  }
  if (holder.type === 'NewExpression') return memberOf(origin(holder.callee, steps + 1), key, steps + 1)
  const listed = holder.type === 'ObjectExpression' || isClass(holder) ? membersByKey(holder).get(key) : undefined
  const found =
    listed ??
    (holder.type === 'ObjectExpression' || isClass(holder) || isFunction(holder)
      ? assignedByKey(holder).get(key)
      : undefined)
  return found
    ? origin(found, steps + 1)
    : isClass(holder)
      ? memberOf(origin(holder.superClass, steps + 1), key, steps + 1)
      : undefined
}

// The function that a call or `new` runs.
export function functionOf(node) {
  const found = origin(node)
  const fn = isClass(found) ? memberOf(found, 'constructor') : found
  return isFunction(fn) ? fn : undefined
}

export function itemsOf(node, steps = 0) {
  const list = origin(node)
  if (list?.type !== 'ArrayExpression' || steps > 3) return []
  return list.elements
    .slice(0, 1000)
    .filter(Boolean)
    .flatMap((item) => (item.type === 'SpreadElement' ? itemsOf(item.argument, steps + 1) : [item]))
}

// Lists each text that a node can be, following constants, branches, the items of loops and callers' arguments.
export function textsOf(node, steps = 0) {
  const found = origin(node)
  const text = textOf(found)
  if (text !== undefined) return [{ text, node: found, site: node }]
  if (!found || steps > 3) return []
  const options =
    found.type === 'ConditionalExpression'
      ? [found.consequent, found.alternate]
      : found.variable
        ? optionsOf(found.variable)
        : []
  return options
    .slice(0, MOST_TEXTS)
    .flatMap((option) => textsOf(option, steps + 1))
    .slice(0, MOST_TEXTS)
}

const optionsOf = memoized((variable) => {
  const definition = wholePattern(variable.id).parent
  if (definition.type === 'VariableDeclarator') {
    const loop = definition.parent.parent
    if (loop.type === 'ForOfStatement' && definition.id === variable.id) return itemsOf(loop.right)
    return writesOf(variable)
      .filter((write) => !write.partial)
      .map((write) => write.value)
  }
  const index = definition.params?.indexOf(variable.id) ?? -1
  if (index < 0 || writesOf(variable).length) return []
  const { callee } = definition.parent
  if (index === 0 && OVER_ITEMS.has(keyOf(callee))) return itemsOf(callee.object)
  return callsOf(definition)
    .map((call) => call.arguments[index])
    .filter(Boolean)
})

export const optionOf = (options, key) => propertyOf(origin(options), key)
