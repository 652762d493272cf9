// Follows the context, the host's services and its modules forwards through the code. A name alone proves nothing.
import { enclosingFunction, isClass, keyOf, nameOf, textOf } from '../../run/probe/syntax.mjs'
import { linkImports } from './program.mjs'
import {
  callsOf,
  functionOf,
  isCallee,
  isNothing,
  itemsOf,
  memberOf,
  moduleOf,
  optionOf,
  origin,
  readsOf,
  returnsOf,
  textsOf,
  writesOf,
} from './values.mjs'

const HOST_SCOPE = '@deepseek-ai/'
const NODE_MODULE = /^(?:node:)?(child_process|module)$/
const STARTERS = new Set(['spawn', 'spawnSync', 'execFile', 'execFileSync'])
const SAME_CONTEXT = new Set(['root', 'events', 'reflect', 'registry'])
const NEW_CONTEXT = new Set(['extend', 'isolate', 'intercept'])
const OTHER_METHODS = new Set(['on', 'once', 'get', 'inject', 'plugin', 'provide', 'effect', 'emit', 'logger', 'fiber'])
// An expression that takes more values than this is general-purpose code, and is followed no further.
const MOST_VALUES = 12
const MOST_WRAPPING = 3

// A value is {is, name, inner}. Equal values are the same object, so that === compares them.
const interned = new Map()
function value(is, name = '', inner) {
  const key = `${is}\0${name}\0${inner?.key ?? ''}`
  if (!interned.has(key)) {
    const made = { is, name, inner, key, depth: inner ? inner.depth + 1 : 0 }
    // Most expressions have one value, and they all share this list of it.
    interned.set(key, Object.assign(made, { alone: [made] }))
  }
  return interned.get(key)
}
const CONTEXT = value('context')
const REQUIRE = value('require')
const STARTER = value('starter')
const holdsContext = (held) => held === CONTEXT || (held.inner !== undefined && holdsContext(held.inner))

export class Flow {
  references = []
  // The calls that start a program.
  starts = []
  // The plugin's own services, and the members that it puts on the host's.
  provided = []
  assigned = []
  pending = []
  seen = new Map()
  arrivals = new Map()
  plugins = new Set()
  modulesBegun = 0

  /** @param {import('./program.mjs').Program} program @param {import('./guards.mjs').Guards} guards */
  constructor(program, guards) {
    this.program = program
    this.guards = guards
    interned.clear()
    for (const constant of [CONTEXT, REQUIRE, STARTER]) interned.set(constant.key, constant)
  }

  enter({ specifier, loads }) {
    const module = this.program.load(specifier, 'package.json')
    if (!module) return
    module.entry = true
    module.loads ||= loads
    this.beginModules()
    // The loader prefers a default export.
    const main = memberOf(module, 'default')
    this.plugin(main && (functionOf(main) || isClass(main) || memberOf(main, 'apply')) ? main : module, loads)
  }

  finish() {
    for (this.beginModules(); this.pending.length; this.beginModules()) this.step(this.pending.pop())
    this.seen.clear()
    this.arrivals.clear()
  }

  beginModules() {
    const { modules } = this.program
    while (this.modulesBegun < modules.length) {
      const fresh = modules.slice(this.modulesBegun)
      this.modulesBegun = modules.length
      fresh.forEach(linkImports)
      for (const module of fresh) {
        for (const statement of module.ast.body) if (statement.source) this.staticImport(statement)
        for (const node of module.imports) this.dynamicImport(node, node.source, true)
        for (const node of module.unbound) if (node.name === 'require') this.flow(node, REQUIRE)
        for (const factory of module.factories) this.bind(factory.params[0], REQUIRE)
      }
    }
  }

  record(kind, owner, name, node, more) {
    this.references.push({ kind, owner, name, node, ...more })
    return this.references.at(-1)
  }

  // Records an import, and returns the module's value if it is worth following.
  imported(specifier, node, more) {
    const browser = this.program.side === 'browser'
    if (this.program.files.isOwn(specifier)) return undefined
    if (!browser && NODE_MODULE.test(specifier)) return value('node')
    if (!browser && !specifier.startsWith(HOST_SCOPE)) return undefined
    this.guards.follow(
      more.yields,
      this.record(browser ? 'module' : 'package', '', specifier, node, { ...more, fatal: true }),
    )
    return value('module', specifier)
  }

  staticImport(statement) {
    const module = this.imported(statement.source.value, statement.source, { linked: true })
    for (const specifier of module ? (statement.specifiers ?? []) : []) {
      const named = specifier.imported ?? (specifier.exported && specifier.local)
      const name = named ? nameOf(named) : specifier.type === 'ImportDefaultSpecifier' ? 'default' : undefined
      if (name && module.is === 'module')
        this.record('export', module.name, name, specifier, { linked: true, fatal: true })
      const held = !name ? module : module.is === 'node' ? this.read(module, name) : undefined
      if (held && !specifier.exported) this.assign(specifier.local.variable, held)
    }
  }

  dynamicImport(call, source, promised) {
    const { program } = this
    for (const { text, site } of textsOf(source)) {
      if (program.files.isOwn(text)) program.load(text, moduleOf(call).name, call)
      // In the page, import() takes a URL and not the name of a module.
      else if (!(call.type === 'ImportExpression' && program.side === 'browser')) {
        const module = this.imported(text, call, { yields: call, chosen: site })
        if (module && site === source) this.flow(call, promised ? value('promise', '', module) : module)
      }
    }
  }

  // A plugin is a function, a class, or an object with `apply`.
  plugin(shape, loads, site) {
    if (!shape || this.plugins.has(shape)) return
    this.plugins.add(shape)
    const fn = functionOf(shape) ?? functionOf(memberOf(shape, 'apply'))
    for (const { text, site: node, optional } of injected(memberOf(shape, 'inject'))) {
      this.record('service', '', text, node, { quiet: optional, waits: loads, chosen: site })
    }
    this.bind(fn?.params[0], CONTEXT)
    if (isClass(shape) && !fn && shape.superClass) this.field(shape, 'ctx', CONTEXT)
  }

  flow(node, held) {
    if (held.depth <= MOST_WRAPPING && this.markSeen(node, held)) this.pending.push([node, held])
  }

  // A target is followed only if all its sources give it this value. Otherwise it may hold the plugin's own object.
  allSourcesAgree(target, source, held, sources) {
    if (sources <= 1 || holdsContext(held)) return true
    const byValue = this.arrivals.get(target) ?? this.arrivals.set(target, new Map()).get(target)
    return (byValue.get(held) ?? byValue.set(held, new Set()).get(held)).add(source).size === sources
  }

  // Returns false if the target already has this value, or has too many values.
  markSeen(target, held) {
    const seen = this.seen.get(target)
    if (seen?.includes(held) || seen?.length >= MOST_VALUES) return false
    this.seen.set(target, seen ? [...seen, held] : held.alone)
    return true
  }

  assign(variable, held) {
    if (this.markSeen(variable, held)) for (const read of readsOf(variable)) this.flow(read, held)
  }

  field(owner, key, held) {
    const mentions = owner.fields?.get(key)
    if (!mentions || !this.markSeen(mentions, held)) return
    for (const member of mentions)
      if (member.parent.left !== member || member.parent.type !== 'AssignmentExpression') this.flow(member, held)
    for (const bare of owner.fields.get(undefined) ?? []) this.flow(bare, value('holder', key, held))
  }

  bind(pattern, held) {
    if (pattern?.type === 'AssignmentPattern') this.bind(pattern.left, held)
    else if (pattern?.type === 'Identifier' && pattern.variable) {
      if (this.allSourcesAgree(pattern.variable, pattern, held, writesOf(pattern.variable).length))
        this.assign(pattern.variable, held)
    } else if (pattern?.type === 'ObjectPattern') {
      for (const property of pattern.properties) {
        const inner = property.type === 'Property' && this.read(held, keyOf(property), property)
        if (inner) this.bind(property.value, inner)
      }
    } else if (pattern?.type === 'MemberExpression') this.store(pattern, held)
  }

  store(member, held) {
    const key = keyOf(member)
    const { owner, variable } = member.object
    if (key === undefined) return
    if (variable) this.assign(variable, value('holder', key, held))
    if (!owner) return
    const mentions = owner.fields.get(key)
    const writesField = ({ type, left, right }) =>
      type === 'AssignmentExpression' && left.object?.owner === owner && keyOf(left) === key && !isNothing(right)
    mentions.writes ??= mentions.filter(({ parent }) => writesField(parent)).length
    if (this.allSourcesAgree(mentions, member, held, mentions.writes)) this.field(owner, key, held)
  }

  // Returns the value that is read, if it is worth following. `node` is a member, a pattern's property or an `in`.
  read(held, key, node) {
    if (key === undefined) return undefined
    const noted = (kind, owner, more) =>
      this.guards.follow(node, this.record(kind, owner, key, node.property ?? node, { yields: node, ...more }))
    switch (held.is) {
      case 'context':
        if (SAME_CONTEXT.has(key)) return CONTEXT
        if (NEW_CONTEXT.has(key) || OTHER_METHODS.has(key)) return value('method', key)
        // Reading a service does not make the plugin depend on it. Only `inject` does.
        noted('service', '', { quiet: true })
        return value('service', key)
      case 'service':
        noted('member', held.name)
        return held.name === 'slots' && (key === 'inject' || key === 'register') ? value('slot', key) : undefined
      case 'module':
        // A bundler's CommonJS wrapper adds these keys, so they need not be exports of the host.
        if (key === 'default' || key === '__esModule') return undefined
        return void noted('export', held.name)
      case 'node':
        if (key === 'default') return held
        if (STARTERS.has(key)) return STARTER
        return key === 'createRequire' ? value('createRequire') : undefined
      case 'require':
        return key === 'async' ? value('requireAsync') : undefined
      case 'promise':
        return key === 'then' || key === 'catch' ? value(key, '', held.inner) : undefined
      case 'holder':
        return key === held.name ? held.inner : undefined
      default:
        return undefined
    }
  }

  step([node, held]) {
    const { parent } = node
    const onward = (next = held) => this.flow(parent, next)
    switch (parent.type) {
      case 'MemberExpression': {
        if (parent.object !== node) return
        const key = keyOf(parent) ?? textOf(origin(parent.property))
        const written = parent.parent.type === 'AssignmentExpression' && parent.parent.left === parent
        if (written) return void (held.is === 'service' && this.assigned.push(`${held.name}.${key}`))
        const inner = this.read(held, key, parent)
        return inner && onward(inner)
      }
      case 'BinaryExpression':
        return parent.operator === 'in' && parent.right === node && this.read(held, textOf(parent.left), parent)
      case 'ChainExpression':
        return onward()
      case 'AwaitExpression':
        return onward(held.is === 'promise' ? held.inner : held)
      case 'SequenceExpression':
        return parent.expressions.at(-1) === node && onward()
      case 'LogicalExpression':
        return node === (parent.operator === '&&' ? parent.right : parent.left) && onward()
      case 'ConditionalExpression':
        if (parent.test === node) return
        return (held.is === 'require' || [parent.consequent, parent.alternate].some(isNothing)) && onward()
      case 'VariableDeclarator':
        return parent.init === node && this.bind(parent.id, held)
      case 'AssignmentExpression':
        if (parent.right === node) this.bind(parent.left, held)
        return parent.right === node && onward()
      case 'PropertyDefinition':
        return parent.value === node && this.field(parent.parent.parent, keyOf(parent), held)
      case 'Property':
        if (parent.value !== node || parent.parent.type !== 'ObjectExpression') return
        return this.flow(parent.parent, value('holder', keyOf(parent), held))
      case 'ReturnStatement':
        return this.returned(enclosingFunction(node), node, held)
      case 'ArrowFunctionExpression':
        return parent.body === node && this.returned(parent, node, held)
      case 'CallExpression':
      case 'NewExpression':
        return isCallee(node) ? this.call(parent, held) : this.passed(parent, node, held)
    }
  }

  returned(fn, node, held) {
    if (
      !fn ||
      !this.allSourcesAgree(returnsOf(fn), node, held, returnsOf(fn).length) ||
      !this.markSeen(returnsOf(fn), held)
    )
      return
    for (const call of callsOf(fn)) this.flow(call, fn.async ? value('promise', '', held) : held)
    if (fn.parent.kind === 'get' && fn.parent.type === 'MethodDefinition')
      this.field(fn.parent.parent.parent, keyOf(fn.parent), held)
  }

  passed(call, argument, held) {
    const place = call.arguments.indexOf(argument)
    // A wrapper returns the same value, as in __toESM(require('x')) and promisify(execFile).
    const calleeName = call.callee.name ?? keyOf(call.callee)
    const wrapped = held === STARTER ? /promisify/.test(calleeName) : this.seen.get(argument.callee)?.includes(REQUIRE)
    if (place === 0 && wrapped) return this.flow(call, held)
    const owner = call.callee.type === 'Super' ? enclosingFunction(call)?.parent.parent.parent : undefined
    // A service keeps the context that it was given.
    if (isClass(owner) && place === 0 && held === CONTEXT) this.field(owner, 'ctx', held)
    const fn = functionOf(isClass(owner) ? owner.superClass : call.callee)
    const parameter = fn?.params[place]
    if (parameter && this.allSourcesAgree(parameter, call, held, callsOf(fn).length)) this.bind(parameter, held)
  }

  call(call, held) {
    const [first, second] = call.arguments
    const named = (kind, node) =>
      textsOf(node).map(({ text, site }) => this.record(kind, '', text, call, { chosen: site }))
    switch (held.is === 'method' ? held.name : held.is) {
      case 'require':
      case 'requireAsync':
        return this.dynamicImport(call, first, held !== REQUIRE)
      case 'createRequire':
        return this.flow(call, REQUIRE)
      case 'starter':
        return this.starts.push(call)
      case 'then':
        return this.bind(functionOf(first)?.params[0], held.inner)
      case 'catch':
        return this.flow(call, value('promise', '', held.inner))
      case 'slot':
        return named('slot', held.name === 'inject' ? first : optionOf(first, 'name'))
      case 'on':
      case 'once':
        return named('event', first)
      case 'provide':
        return this.provided.push(...textsOf(first).map(({ text }) => text))
      case 'plugin':
        return this.plugin(origin(first), false, call)
      case 'get': {
        const name = textOf(origin(first))
        const usedAtOnce = call.parent.object === call && !call.parent.optional
        if (name === undefined) return undefined
        this.guards.follow(call, this.record('service', '', name, call, { quiet: !usedAtOnce }))
        return this.flow(call, value('service', name))
      }
      case 'inject': {
        const callback = functionOf(second)
        for (const { text, site } of injected(first)) {
          const reference = this.record('service', '', text, site, { quiet: true })
          if (callback) this.guards.condition(callback.body, reference)
        }
        return this.bind(callback?.params[0], CONTEXT)
      }
      default:
        return held.is === 'method' && NEW_CONTEXT.has(held.name) && this.flow(call, CONTEXT)
    }
  }
}

// Reads `inject`, which is a list of names, a table of them, or {required, optional}.
function injected(node, optional = false) {
  const table = origin(node)
  if (table?.type !== 'ObjectExpression') {
    return itemsOf(table)
      .map((site) => ({ text: textOf(origin(site)), site, optional }))
      .filter(({ text }) => text !== undefined)
  }
  return table.properties.filter(keyOf).flatMap((property) => {
    const text = keyOf(property)
    const required = optionOf(property.value, 'required') ?? property.value
    if (text === 'required' || text === 'optional') return injected(property.value, text === 'optional')
    return [{ text, site: property, optional: required.value === false || required.operator === '!' }]
  })
}
