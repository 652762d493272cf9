// Parses JavaScript with acorn, and reads its syntax trees. Python installs acorn in the cache, and names the folder.
import { createRequire } from 'node:module'
import { join } from 'node:path'

export class Parser {
  constructor(folder, ...extensions) {
    this.require = createRequire(join(folder, 'package.json'))
    this.acorn = this.require('acorn').Parser.extend(...extensions)
  }

  // Tries each kind of source in turn, as Node does when no manifest says which kind a file is.
  parse(source, kinds = ['module', 'script']) {
    const errors = []
    for (const sourceType of kinds) {
      try {
        return this.acorn.parse(source, {
          ecmaVersion: 'latest',
          sourceType,
          allowReturnOutsideFunction: sourceType === 'script',
        })
      } catch (error) {
        errors.push(error)
      }
    }
    throw errors.sort((one, other) => other.pos - one.pos)[0]
  }
}

// Calls visit(node, parent, depth) on each node before its children, which are skipped if it returns false.
export function walk(root, visit) {
  const pending = [root, undefined, 0]
  while (pending.length) {
    const depth = pending.pop()
    const parent = pending.pop()
    const node = pending.pop()
    if (visit(node, parent, depth) === false) continue
    for (const key in node) {
      const child = node[key]
      if (typeof child !== 'object' || child === null || key === 'parent' || key === 'variable') continue
      if (typeof child.start === 'number') pending.push(child, node, depth + 1)
      else if (Array.isArray(child))
        for (let i = child.length; i--; ) if (child[i]) pending.push(child[i], node, depth + 1)
    }
  }
}

export const isFunction = (node) =>
  node?.type === 'FunctionDeclaration' ||
  node?.type === 'FunctionExpression' ||
  node?.type === 'ArrowFunctionExpression'
export const isClass = (node) => node?.type === 'ClassDeclaration' || node?.type === 'ClassExpression'

export function enclosingFunction(node) {
  do node = node.parent
  while (node && !isFunction(node))
  return node
}

export function textOf(node) {
  if (node?.type === 'Literal') return typeof node.value === 'string' ? node.value : undefined
  return node?.type === 'TemplateLiteral' && !node.expressions.length ? node.quasis[0].value.cooked : undefined
}

// Lists the strings below a node, and the fixed parts of its templates.
export function textsIn(root) {
  const texts = []
  walk(root, ({ type, value }) => {
    if (type === 'TemplateElement') texts.push(value.cooked ?? '')
    if (type === 'Literal' && typeof value === 'string') texts.push(value)
  })
  return texts
}

export const nameOf = (node) => node.name ?? node.value

// Returns the key of a member, a property or a method, unless it is computed at run time.
export function keyOf(node) {
  const key = node?.property ?? node?.key
  if (!key) return undefined
  return node.computed ? textOf(key) : key.type === 'PrivateIdentifier' ? `#${key.name}` : String(nameOf(key))
}

export const propertyOf = (object, key) => object?.properties?.findLast((property) => keyOf(property) === key)?.value

export function boundBy(pattern) {
  if (pattern.type === 'Identifier') return [pattern]
  const parts = pattern.properties?.map((one) => one.value ?? one) ??
    pattern.elements ?? [pattern.left ?? pattern.argument]
  return parts.filter(Boolean).flatMap(boundBy)
}

// The identifiers that `export const ...`, `export function` or `export class` binds.
export const declaredBy = ({ declaration }) =>
  declaration?.declarations?.flatMap(({ id }) => boundBy(id)) ?? (declaration ? [declaration.id] : [])

// The file that a manifest's `exports` or `imports` gives under these conditions.
export function targetOf(entry, conditions) {
  if (typeof entry === 'string' || !entry) return entry ?? undefined
  const options = Array.isArray(entry)
    ? entry
    : Object.keys(entry)
        .filter((key) => conditions.includes(key))
        .map((key) => entry[key])
  return options.map((option) => targetOf(option, conditions)).find(Boolean)
}

export function subpathsOf(manifest) {
  const { exports } = manifest
  if (!exports) return { '.': String(manifest.main || 'index.js'), './*': './*' }
  return typeof exports === 'object' && Object.keys(exports).some((key) => key.startsWith('.'))
    ? exports
    : { '.': exports }
}

export const CONDITIONS = {
  server: ['node', 'import', 'module-sync', 'default'],
  browser: ['browser', 'import', 'require', 'default'],
}
