// Links each identifier to its variable. A variable is {id, mentions}, where `id` is the identifier that declares it.
import { boundBy, isFunction, walk } from './syntax.mjs'

const HOLDS_VARS =
  /Statement$|^(VariableDeclaration|ExportNamedDeclaration|SwitchCase|CatchClause|Program|StaticBlock)$/
const LOOPS = new Set(['ForInStatement', 'ForOfStatement'])

// It must be given each node before its children, with its `parent` set.
export class Names {
  // For each name, the variables that are in scope, with the innermost last.
  visible = new Map()
  scopes = []
  // The mentions that no variable explains.
  unbound = []

  visit(node, depth) {
    this.leave(depth)
    if (node.type === 'Identifier') return this.link(node)
    const declared = declaredIn(node)
    if (!declared.length) return
    const variables = new Map()
    for (const id of declared) {
      if (!variables.has(id.name)) variables.set(id.name, { id, mentions: [] })
      id.variable = variables.get(id.name)
    }
    for (const [name, variable] of variables)
      (this.visible.get(name) ?? this.visible.set(name, []).get(name)).push(variable)
    this.scopes.push({ depth, variables })
  }

  leave(depth) {
    while (this.scopes.at(-1)?.depth >= depth)
      for (const [name, variable] of this.scopes.pop().variables) {
        this.visible.get(name).pop()
        // V8 gives a growing array spare room, and a copy has none.
        variable.mentions = variable.mentions.slice()
      }
  }

  link(identifier) {
    if (!isVariableName(identifier)) return
    identifier.variable ??= this.visible.get(identifier.name)?.at(-1)
    if (identifier.variable) identifier.variable.mentions.push(identifier)
    else this.unbound.push(identifier)
  }
}

// Lists the identifiers whose scope is this node.
function declaredIn(node) {
  if (isFunction(node)) {
    const own = [...node.params.flatMap(boundBy), ...(node.expression ? [] : hoistedIn(node.body))]
    return node.type === 'FunctionExpression' && node.id && !own.some(({ name }) => name === node.id.name)
      ? [node.id, ...own]
      : own
  }
  if (node.type === 'ClassExpression') return node.id ? [node.id] : []
  if (node.type === 'CatchClause') return node.param ? boundBy(node.param) : []
  if (node.type === 'SwitchStatement') return node.cases.flatMap(({ consequent }) => consequent).flatMap(lexicalIn)
  if (node.type === 'ForStatement' || LOOPS.has(node.type)) return lexicalIn(node.init ?? node.left)
  if (node.type === 'BlockStatement') return node.body.flatMap(lexicalIn)
  return node.type === 'Program' || node.type === 'StaticBlock'
    ? [...hoistedIn(node), ...node.body.flatMap(lexicalIn)]
    : []
}

function hoistedIn(body) {
  const found = []
  walk(body, (node) => {
    if (node.kind === 'var') for (const { id } of node.declarations) found.push(...boundBy(id))
    return HOLDS_VARS.test(node.type)
  })
  return found.sort((one, other) => one.start - other.start)
}

function lexicalIn(statement) {
  const declaration = statement?.declaration ?? statement
  switch (declaration?.type) {
    case 'ImportDeclaration':
      return declaration.specifiers.map(({ local }) => local)
    case 'VariableDeclaration':
      return declaration.kind === 'var' ? [] : declaration.declarations.flatMap(({ id }) => boundBy(id))
    case 'FunctionDeclaration':
    case 'ClassDeclaration':
      return declaration.id ? [declaration.id] : []
    default:
      return []
  }
}

function isVariableName(node) {
  const { parent } = node
  if (parent.type === 'ExportSpecifier') return parent.local === node && !parent.parent.source
  if (parent.property === node || parent.key === node) return parent.computed
  return ![parent.label, parent.meta, parent.imported, parent.exported].includes(node)
}

// Returns the pattern that directly holds a target of an assignment or a declaration, if there is one.
function patternAround(node) {
  const { parent } = node
  if (parent.type === 'Property')
    return parent.value === node && parent.parent.type === 'ObjectPattern' && parent.parent
  if (parent.type === 'AssignmentPattern') return parent.left === node && parent
  return (parent.type === 'ArrayPattern' || parent.type === 'RestElement' || parent.type === 'ObjectPattern') && parent
}

export function wholePattern(node) {
  while (patternAround(node)) node = patternAround(node)
  return node
}

export function isRead(identifier) {
  const target = wholePattern(identifier)
  const { parent } = target
  if (parent.type === 'ExportSpecifier') return true
  if (parent.left === target) return parent.operator ? parent.operator !== '=' : false
  return !([parent.id, parent.param, parent.local].includes(target) || parent.params?.includes(target))
}

// Lists what an identifier is given where it stands. A `partial` write gives it only a part of the value.
export function writesAt(identifier) {
  const writes = []
  const add = (value, partial) => writes.push({ identifier, value, partial })
  let target = identifier
  for (; patternAround(target); target = patternAround(target))
    if (target.parent.type === 'AssignmentPattern') add(target.parent.right, target !== identifier)
  const { parent } = target
  const loop = parent.type === 'VariableDeclarator' ? parent.parent.parent : parent
  if (parent.type === 'UpdateExpression') add(undefined, false)
  else if (parent.type === 'AssignmentExpression' && parent.left === target) add(parent.right, target !== identifier)
  else if (parent.type === 'VariableDeclarator' && parent.id === target && parent.init)
    add(parent.init, target !== identifier)
  else if (LOOPS.has(loop.type) && loop.left === (parent.id === target ? parent.parent : target)) add(loop.right, true)
  return writes
}
