// The modules of one half, parsed as they are reached. Each node gains `parent`, and each identifier its `variable`.

import { Names } from '../../run/probe/names.mjs'
import { declaredBy, isClass, isFunction, keyOf, nameOf, propertyOf, walk } from '../../run/probe/syntax.mjs'
import { importedBy, isCalledAtOnce, origin, returnsOf } from './values.mjs'

const SCRIPT = /\.[cm]?js$/
const TYPED = /\.([cm]?tsx?|jsx)$/

export class Program {
  modules = []
  byName = new Map()

  /** @param {string} side @param {import('./files.mjs').Files} files */
  constructor(side, files, parser) {
    this.side = side
    this.files = files
    this.parser = parser
  }

  // `site` is the node that imports the module. An entry module has none.
  load(specifier, from, site) {
    const name = this.files.resolve(specifier, from, this.side)
    if (name && !this.byName.has(name)) {
      this.byName.set(name, undefined)
      this.read(name)
    }
    const module = this.byName.get(name)
    if (site) module?.sites.push(site)
    return module
  }

  read(name) {
    if (!SCRIPT.test(name)) return void (TYPED.test(name) && this.files.unread.set(name, 'it is not JavaScript'))
    let module
    try {
      module = this.parse(name)
    } catch (error) {
      return void this.files.unread.set(name, whyUnread(error, this.files.limits).slice(0, 200))
    }
    this.byName.set(name, module)
    this.modules.push(module)
    for (const statement of module.ast.body) {
      if (statement.source && this.files.isOwn(statement.source.value))
        statement.target = this.load(statement.source.value, name, statement)
    }
    collectExports(module)
  }

  parse(name) {
    const source = this.files.code(name)
    const { limits, manifest } = this.files
    const likelyModule =
      this.side === 'server' && (name.endsWith('.mjs') || (manifest.type === 'module' && name.endsWith('.js')))
    const ast = this.parser.parse(source, likelyModule ? ['module', 'script'] : ['script', 'module'])
    const links = { sites: [], exports: new Map(), stars: [], imports: [], factories: [] }
    /** @type {Untyped} */
    const module = { type: 'Module', name, source, ast, program: this, functions: 0, ...links }
    const names = new Names()
    const thisNodes = []
    walk(ast, (node, parent, depth) => {
      if (depth > limits.depth) throw new RangeError()
      node.parent = parent
      names.visit(node, depth)
      if (isFunction(node)) module.functions++
      else if (node.type === 'ImportExpression') module.imports.push(node)
      else if (node.type === 'ThisExpression') thisNodes.push(node)
      else if (node.type === 'ObjectExpression' && propertyOf(node, 'id') && propertyOf(node, 'factory'))
        module.factories.push(node)
    })
    names.leave(0)
    module.unbound = names.unbound
    for (const node of thisNodes) linkToOwner(node)
    ast.module = module
    module.factories = module.factories
      .filter(({ parent }) => parent.type === 'CallExpression' && keyOf(parent.callee) === 'load')
      .map((registration) => origin(propertyOf(registration, 'factory')))
      .filter(isFunction)
    return module
  }
}

function whyUnread(error, limits) {
  const tooDeep = error instanceof RangeError || /stack space/.test(error.message)
  if (tooDeep) return `it is nested past the limit of ${limits.depth}`
  return error instanceof SyntaxError ? `it does not parse: ${error.message}` : error.message
}

// Tells each exported variable which variables import it. All modules of an import cycle must be read first.
export function linkImports(module) {
  const ownImports = module.ast.body.filter(({ type, target }) => type === 'ImportDeclaration' && target)
  for (const { local } of ownImports.flatMap(({ specifiers }) => specifiers)) {
    const exported = importedBy(local.variable)
    const variable = exported?.variable ?? exported?.id?.variable
    if (!variable || variable === local.variable) continue
    variable.importers ??= []
    variable.importers.push(local.variable)
  }
}

const bindsThis = (node) => ['PropertyDefinition', 'FunctionDeclaration', 'FunctionExpression'].includes(node.type)

// Sets the `owner` of a `this`, which is a class or an object literal, and adds the access to the owner's `fields`.
function linkToOwner(node) {
  let inner = node
  while (inner && !bindsThis(inner)) inner = inner.parent
  const holder = inner?.type === 'PropertyDefinition' ? inner.parent : inner?.parent.parent
  const owner = holder?.type === 'ClassBody' ? holder.parent : holder
  if (!isClass(owner) && owner?.type !== 'ObjectExpression') return
  Object.defineProperty(node, 'owner', { value: owner })
  owner.fields ??= new Map()
  const key = node.parent.object === node ? keyOf(node.parent) : undefined
  if (!owner.fields.has(key)) owner.fields.set(key, [])
  owner.fields.get(key).push(key === undefined ? node : node.parent)
}

function collectExports(module) {
  const { ast, exports } = module
  for (const statement of ast.body) {
    if (statement.type === 'ExportDefaultDeclaration') exports.set('default', statement.declaration)
    else if (statement.type === 'ExportAllDeclaration' && statement.target) {
      if (statement.exported) exports.set(nameOf(statement.exported), statement.target)
      else module.stars.push(statement.target)
    } else if (statement.type === 'ExportNamedDeclaration') {
      for (const identifier of declaredBy(statement)) exports.set(identifier.name, identifier)
      for (const { local, exported } of statement.specifiers) {
        const reexport = { type: 'Reexport', module: statement.target, name: nameOf(local) }
        exports.set(nameOf(exported), statement.source ? reexport : local)
      }
    }
  }
  if (ast.sourceType === 'module' && !module.factories.length) return
  for (const body of module.factories.length ? module.factories.map((factory) => factory.body) : [ast])
    collectAssigned(body, exports)
  for (const result of module.factories.flatMap(returnsOf))
    if (keyOf(result) !== 'exports' && !exports.has('default')) exports.set('default', result)
}

// Finds the exports of CommonJS and of the page's factories. A minifier renames `exports`, but not `module.exports`.
function collectAssigned(body, exports) {
  walk(body, (node) => {
    if (isClass(node) || (isFunction(node) && !isCalledAtOnce(node))) return false
    if (node.type === 'AssignmentExpression' && node.left.type === 'MemberExpression') {
      const key = keyOf(node.left)
      const target = node.left.object
      const isExports = (object) => object?.name === 'exports' || keyOf(object) === 'exports'
      if (key === 'exports' && node.right.type !== 'CallExpression') exports.set('default', node.right)
      else if (isExports(target) || isExports(target.variable?.id.parent.init)) exports.set(key, node.right)
    } else if (node.type === 'CallExpression' && node.arguments.length === 2) {
      // esbuild and webpack: __export(target, { apply: () => apply })
      const getters = node.arguments[1].properties ?? []
      if (getters.every(({ value }) => value?.expression && !value.params.length))
        for (const getter of getters) exports.set(keyOf(getter), getter.value.body)
    }
  })
}
