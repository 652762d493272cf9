// Whether code is prepared for a thing to be missing. Which way a test goes depends on the host, so that is left to the
// judge: a use `needs` what its branch has tested for, and is `guarded` outright where it is the fallback.
import { isFunction, keyOf, textOf, walk } from '../../run/probe/syntax.mjs'
import {
  callsOf,
  enclosingFunction,
  functionOf,
  isCalledAtOnce,
  isCallee,
  isNothing,
  mentionsOf,
  moduleOf,
  origin,
  readsOf,
} from './values.mjs'

const OPEN = { guarded: false, needs: [] },
  GUARDED = { guarded: true, needs: [] }
const MOST_NEEDS = 8
const MOST_HOPS = 4
const MOST_TEST_NODES = 300
const EXITS = new Set(['ReturnStatement', 'ThrowStatement', 'ContinueStatement', 'BreakStatement'])
const VERSION = /version|semver|^[<>=^~v]*\d+\.\d+\.\d/i

const exits = (statement) =>
  Boolean(statement) && EXITS.has((statement.type === 'BlockStatement' ? statement.body.at(-1) : statement)?.type)
const identity = (use) => use && `${use.kind}\0${use.owner}\0${use.name}`
const mapAt = (map, key) => map.get(key) ?? map.set(key, new Map()).get(key)

function both(one, other) {
  if (one.guarded || other.guarded) return GUARDED
  const fresh = other.needs.filter((need) => one.needs.every((had) => identity(had) !== identity(need)))
  return fresh.length ? { guarded: false, needs: [...one.needs, ...fresh].slice(0, MOST_NEEDS) } : one
}

// Of several ways to reach a place, the one that is least protected.
function weakest(ways, guardOf) {
  let found = ways.length ? GUARDED : OPEN
  for (const way of ways) {
    const guard = guardOf(way)
    if (!guard.guarded && (found.guarded || guard.needs.length < found.needs.length)) found = guard
    if (!found.guarded && !found.needs.length) break
  }
  return found
}

export class Guards {
  // For a branch, and for a block from an offset on: what was tested for. No use stands for a fallback.
  branches = new Map()
  afterExits = new Map()
  followed = new Map()
  trying = new Set()
  known = [new Map(), new Map()]
  about = new Map()

  condition(branch, use) {
    if (branch) mapAt(this.branches, branch).set(identity(use), use)
  }

  // `node` gives the thing, so it is truthy if the host has it.
  follow(node, use) {
    if (!node) return
    for (let above = node; above && !isFunction(above); above = above.parent)
      if (above.parent?.block === above) this.trying.add(above.parent)
    if (node.type !== 'Property') use.tested = this.climb(node, use, true, 0) || node.operator === 'in'
    else use.tested = node.value.type === 'AssignmentPattern' || this.throughVariable(node.value.variable, use, true, 0)
  }

  throughVariable(variable, use, presentWhen, hops) {
    if (!variable || hops >= MOST_HOPS) return false
    const followed = mapAt(this.followed, variable),
      key = `${identity(use)}\0${presentWhen}`
    if (!followed.has(key) && followed.size >= 2 * MOST_NEEDS) return [...followed.values()].includes(true)
    if (!followed.has(key)) {
      followed.set(key, false)
      followed.set(
        key,
        readsOf(variable)
          .map((read) => this.climb(read, use, presentWhen, hops + 1))
          .includes(true),
      )
    }
    return followed.get(key)
  }

  // The thing is there if `node` comes out as `presentWhen`, which is null once that tells nothing. Gives whether it is tested.
  climb(node, use, presentWhen, hops) {
    const { parent } = node,
      up = (when = presentWhen) => this.climb(parent, use, when, hops)
    const tested = (when) => up(when) || true
    const branch = (target, outcome) => this.condition(target, presentWhen === outcome ? use : undefined)
    switch (parent?.type) {
      case 'ChainExpression':
      case 'AwaitExpression':
        return up()
      case 'SequenceExpression':
        return parent.expressions.at(-1) === node && up()
      case 'UnaryExpression':
        return parent.operator === 'void'
          ? false
          : tested(parent.operator === '!' && presentWhen !== null ? !presentWhen : presentWhen)
      case 'BinaryExpression': {
        const other = parent.left === node ? parent.right : parent.left,
          equal = parent.operator.startsWith('=')
        if (parent.operator === 'instanceof') return parent.left === node && tested()
        if (!/^[=!]=/.test(parent.operator)) return node.operator === 'typeof' && tested(null)
        if (isNothing(other) || (node.operator === 'typeof' && textOf(other) === 'undefined'))
          return tested(presentWhen && !equal)
        return node.operator === 'typeof' && tested(equal)
      }
      case 'LogicalExpression': {
        const and = parent.operator === '&&',
          further = up(presentWhen === and ? and : null)
        if (parent.left === node) branch(parent.right, and)
        return parent.left === node || further
      }
      case 'IfStatement':
      case 'ConditionalExpression':
        if (parent.test !== node) return parent.type === 'ConditionalExpression' && up(null)
        branch(parent.consequent, true)
        branch(parent.alternate, false)
        if (exits(parent.consequent) !== exits(parent.alternate))
          this.afterExit(parent, presentWhen === exits(parent.alternate) ? use : undefined)
        return true
      case 'MemberExpression':
        if (parent.object !== node) return false
        // Or a handler for a failed import.
        return (
          parent.optional ||
          keyOf(parent) === 'catch' ||
          (keyOf(parent) === 'then' &&
            (parent.parent.arguments?.length > 1 || this.climb(parent.parent, use, null, hops)))
        )
      case 'ArrayExpression':
        return this.isPickedFrom(parent, use, hops)
      case 'CallExpression':
        if (isCallee(node)) return parent.optional
        if (parent.callee.name === 'Boolean' || keyOf(parent.callee) === 'isArray') return tested()
        if (
          this.throughVariable(
            functionOf(parent.callee)?.params[parent.arguments.indexOf(node)]?.variable,
            use,
            presentWhen,
            hops,
          )
        ) {
          // A helper such as isFunction(x) may give the answer either way round.
          return use.kind === 'service' || use.kind === 'module' || tested(null)
        }
        return false
      case 'VariableDeclarator':
        return parent.init === node && this.throughVariable(parent.id.variable, use, presentWhen, hops)
      case 'AssignmentExpression':
        return parent.right === node && this.throughVariable(parent.left.variable, use, presentWhen, hops)
      case 'ReturnStatement':
      case 'ArrowFunctionExpression': {
        const fn = enclosingFunction(node)
        return (
          Boolean(fn) &&
          hops < MOST_HOPS &&
          callsOf(fn)
            .slice(0, 50)
            .map((call) => this.climb(call, use, presentWhen, hops + 2))
            .includes(true)
        )
      }
      default:
        return false
    }
  }

  // A list of candidates, of which those that exist are used.
  isPickedFrom(list, use, hops) {
    const { parent } = list
    if (parent.type === 'ForOfStatement')
      return this.throughVariable(parent.left.declarations?.[0].id.variable, use, null, hops)
    if (parent.init === list && parent.id.variable)
      return readsOf(parent.id.variable)
        .slice(0, 8)
        .some((read) => !read.parent.init && this.isPickedFrom(read, use, hops))
    return ['find', 'filter', 'some'].includes(keyOf(parent))
  }

  afterExit(statement, use) {
    while (statement.parent.alternate === statement) statement = statement.parent
    const ends = mapAt(this.afterExits, statement.parent)
    if (!(ends.get(identity(use))?.end < statement.end)) ends.set(identity(use), { end: statement.end, use })
  }

  of(use) {
    const { node, yields, chosen } = use
    if (use.quiet || (use.tested && !use.linked)) return GUARDED
    const variable =
      yields?.type === 'Property'
        ? yields.value.variable
        : yields?.parent.init === yields
          ? yields?.parent.id?.variable
          : undefined
    let guard = this.at(node, true)
    if (chosen) guard = both(guard, this.at(chosen, true))
    // Reading a missing member is harmless until it is used.
    if (variable && !use.fatal)
      guard = both(
        guard,
        readsOf(variable).length ? weakest(readsOf(variable), (read) => this.at(read, true)) : GUARDED,
      )
    const certain = !guard.guarded && !guard.needs.length
    return { ...guard, loads: certain && (use.waits || (use.fatal && this.runsAtLoad(node, new Set()))) }
  }

  runsAtLoad(node, seen) {
    const module = moduleOf(node)
    for (let inner = node; inner.parent; inner = inner.parent) {
      const { parent } = inner
      if (inner.type === 'ImportExpression' && parent.type !== 'AwaitExpression') return false
      if ((parent.test && parent.test !== inner) || (parent.type === 'LogicalExpression' && parent.right === inner))
        return false
      if (isFunction(parent) && !module.factories.includes(parent) && (parent.async || !isCalledAtOnce(parent)))
        return false
    }
    if (module.loads) return true
    return !seen.has(module) && seen.add(module) && module.sites.some((site) => this.runsAtLoad(site, seen))
  }

  // `atOnce` holds while an error here would still reach a `try` further out.
  at(node, atOnce) {
    const known = this.known[Number(atOnce)]
    if (!known.has(node)) {
      // A recursive call is no way in.
      known.set(node, GUARDED)
      const own = this.own(node, atOnce)
      known.set(node, own.guarded ? own : both(own, this.outside(node, atOnce)))
    }
    return known.get(node)
  }

  own(node, atOnce) {
    const { parent } = node
    if (parent?.type === 'TryStatement') {
      const swallows = parent.handler && parent.handler.body.body.at(-1)?.type !== 'ThrowStatement'
      if (parent.block === node ? atOnce && swallows : parent.handler === node && this.trying.has(parent))
        return GUARDED
    }
    if (this.branchesOn(node, VERSION)) return GUARDED
    const earlier = [...(this.afterExits.get(parent)?.values() ?? [])]
      .filter(({ end }) => end <= node.start)
      .map(({ use }) => use)
    const needs = [...(this.branches.get(node)?.values() ?? []), ...earlier]
    return needs.includes(undefined)
      ? GUARDED
      : needs.length
        ? { guarded: false, needs: needs.slice(0, MOST_NEEDS) }
        : OPEN
  }

  outside(node, atOnce) {
    if (node.type === 'Program')
      return node.module.entry ? OPEN : weakest(node.module.sites, (site) => this.ofImport(site))
    if (!isFunction(node)) return this.at(node.parent, atOnce)
    const mentions = mentionsOf(node),
      passedOn = node.parent.arguments?.includes(node) || isCalledAtOnce(node)
    // The host calls what an entry exports.
    const open = node.parent.type.startsWith('Export') && moduleOf(node).entry
    const callers = open ? OPEN : weakest(mentions, (mention) => this.at(mention, atOnce && isCallee(mention)))
    return both(callers, this.at(node.parent, atOnce && Boolean(passedOn)))
  }

  ofImport(site) {
    return site.type === 'ImportExpression' && this.climb(site, { kind: 'file', owner: '', name: '' }, null, MOST_HOPS)
      ? GUARDED
      : this.at(site, true)
  }

  // Whether a test of the version, or of the platform, decides that `node` runs.
  branchesOn(node, subject) {
    const { parent } = node
    if (!parent) return false
    const test =
      parent.type === 'LogicalExpression'
        ? parent.left
        : parent.type === 'SwitchStatement'
          ? parent.discriminant
          : parent.consequent && parent.test
    if (test) return test !== node && this.mentions(test, subject)
    if (!Array.isArray(parent.body)) return false
    const ends = mapAt(this.about, parent)
    if (!ends.has(subject)) {
      const leaves = (one) =>
        one.type === 'IfStatement' &&
        one.consequent.type !== 'ThrowStatement' &&
        exits(one.consequent) &&
        this.mentions(one.test, subject)
      ends.set(subject, parent.body.find(leaves)?.end ?? Infinity)
    }
    return ends.get(subject) <= node.start
  }

  mentions(test, subject) {
    const answers = mapAt(this.about, test)
    if (answers.has(subject)) return answers.get(subject)
    let found = false,
      budget = MOST_TEST_NODES
    const pending = new Set([test])
    for (const root of pending)
      walk(root, (node) => {
        found ||= subject.test(node.name ?? textOf(node) ?? '')
        const source = !found && node.variable && origin(node)
        // A flag, or a small helper that computes one.
        if (source?.parent && source.end - source.start < 400 && source.type !== 'ObjectExpression') pending.add(source)
        return !found && --budget > 0
      })
    return answers.set(subject, found).get(subject)
  }

  underTestOf(node, subject) {
    while (node && !this.branchesOn(node, subject)) node = node.parent
    return Boolean(node)
  }
}
