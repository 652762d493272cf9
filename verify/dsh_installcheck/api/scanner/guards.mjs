// Decides whether code is prepared for a part of the host to be missing. The result of a test depends on the host,
// so the judge decides that. A reference `needs` what its branch has tested for. In a fallback it is `guarded`.
import { enclosingFunction, isFunction, keyOf, textOf, walk } from '../../run/probe/syntax.mjs'
import {
  callsOf,
  functionOf,
  isCalledAtOnce,
  isCallee,
  isNothing,
  mentionsOf,
  moduleOf,
  origin,
  readsOf,
} from './values.mjs'

const UNGUARDED = { guarded: false, needs: [] }
const GUARDED = { guarded: true, needs: [] }
const MOST_NEEDS = 8
const MOST_HOPS = 4
const MOST_TEST_NODES = 300
const EXITS = new Set(['ReturnStatement', 'ThrowStatement', 'ContinueStatement', 'BreakStatement'])
const VERSION = /version|semver|^[<>=^~v]*\d+\.\d+\.\d/i

const exits = (statement) =>
  Boolean(statement) && EXITS.has((statement.type === 'BlockStatement' ? statement.body.at(-1) : statement)?.type)
// Equal references share one text, since large code has hundreds of thousands of them.
const identities = new Map()
function identity(reference) {
  const text = reference && `${reference.kind}\0${reference.owner}\0${reference.name}`
  return identities.get(text) ?? identities.set(text, text).get(text)
}
const mapAt = (map, key) => map.get(key) ?? map.set(key, new Map()).get(key)

function both(one, other) {
  if (one.guarded || other.guarded) return GUARDED
  const fresh = other.needs.filter((need) => one.needs.every((had) => identity(had) !== identity(need)))
  return fresh.length ? { guarded: false, needs: [...one.needs, ...fresh].slice(0, MOST_NEEDS) } : one
}

// Returns the guard of the least protected way to reach a place.
function weakest(ways, guardOf) {
  let found = ways.length ? GUARDED : UNGUARDED
  for (const way of ways) {
    const guard = guardOf(way)
    if (!guard.guarded && (found.guarded || guard.needs.length < found.needs.length)) found = guard
    if (!found.guarded && !found.needs.length) break
  }
  return found
}

export class Guards {
  // These hold what was tested before a branch, or before the rest of a block. Undefined marks a fallback.
  branches = new Map()
  afterExits = new Map()
  followed = new Map()
  triesWithReference = new Set()
  known = [new Map(), new Map()]
  subjectTests = new Map()

  constructor() {
    identities.clear()
  }

  condition(branch, reference) {
    if (branch) mapAt(this.branches, branch).set(identity(reference), reference)
  }

  // `node` evaluates to what the reference names, so it is truthy if the host has that.
  follow(node, reference) {
    if (!node) return
    for (let above = node; above && !isFunction(above); above = above.parent)
      if (above.parent?.block === above) this.triesWithReference.add(above.parent)
    if (node.type !== 'Property') reference.tested = this.isTested(node, reference, true, 0) || node.operator === 'in'
    else
      reference.tested =
        node.value.type === 'AssignmentPattern' || this.throughVariable(node.value.variable, reference, true, 0)
  }

  throughVariable(variable, reference, presentWhen, hops) {
    if (!variable || hops >= MOST_HOPS) return false
    const followed = mapAt(this.followed, variable)
    const key = `${identity(reference)}\0${presentWhen}`
    if (!followed.has(key) && followed.size >= 2 * MOST_NEEDS) return [...followed.values()].includes(true)
    if (!followed.has(key)) {
      followed.set(key, false)
      followed.set(
        key,
        readsOf(variable)
          .map((read) => this.isTested(read, reference, presentWhen, hops + 1))
          .includes(true),
      )
    }
    return followed.get(key)
  }

  // Returns whether the code tests `node`, and records the branches that depend on the test. The host has what the
  // reference names if `node` evaluates to `presentWhen`. That is null when the result says nothing either way.
  isTested(node, reference, presentWhen, hops) {
    const { parent } = node
    const up = (when = presentWhen) => this.isTested(parent, reference, when, hops)
    const tested = (when) => up(when) || true
    const branch = (target, outcome) => this.condition(target, presentWhen === outcome ? reference : undefined)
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
        const other = parent.left === node ? parent.right : parent.left
        const equal = parent.operator.startsWith('=')
        if (parent.operator === 'instanceof') return parent.left === node && tested()
        if (!/^[=!]=/.test(parent.operator)) return node.operator === 'typeof' && tested(null)
        if (isNothing(other) || (node.operator === 'typeof' && textOf(other) === 'undefined'))
          return tested(presentWhen && !equal)
        return node.operator === 'typeof' && tested(equal)
      }
      case 'LogicalExpression': {
        const and = parent.operator === '&&'
        const further = up(presentWhen === and ? and : null)
        if (parent.left === node) branch(parent.right, and)
        return parent.left === node || further
      }
      case 'IfStatement':
      case 'ConditionalExpression':
        if (parent.test !== node) return parent.type === 'ConditionalExpression' && up(null)
        branch(parent.consequent, true)
        branch(parent.alternate, false)
        if (exits(parent.consequent) !== exits(parent.alternate))
          this.afterExit(parent, presentWhen === exits(parent.alternate) ? reference : undefined)
        return true
      case 'MemberExpression':
        if (parent.object !== node) return false
        // Optional chaining is a test, and so is a handler for a failed import.
        return (
          parent.optional ||
          keyOf(parent) === 'catch' ||
          (keyOf(parent) === 'then' &&
            (parent.parent.arguments?.length > 1 || this.isTested(parent.parent, reference, null, hops)))
        )
      case 'ArrayExpression':
        return this.isPickedFrom(parent, reference, hops)
      case 'CallExpression':
        if (isCallee(node)) return parent.optional
        if (parent.callee.name === 'Boolean' || keyOf(parent.callee) === 'isArray') return tested()
        if (
          this.throughVariable(
            functionOf(parent.callee)?.params[parent.arguments.indexOf(node)]?.variable,
            reference,
            presentWhen,
            hops,
          )
        ) {
          // A helper such as isFunction(x) may give the answer either way round.
          return reference.kind === 'service' || reference.kind === 'module' || tested(null)
        }
        return false
      case 'VariableDeclarator':
        return parent.init === node && this.throughVariable(parent.id.variable, reference, presentWhen, hops)
      case 'AssignmentExpression':
        return parent.right === node && this.throughVariable(parent.left.variable, reference, presentWhen, hops)
      case 'ReturnStatement':
      case 'ArrowFunctionExpression': {
        const fn = enclosingFunction(node)
        return (
          Boolean(fn) &&
          hops < MOST_HOPS &&
          callsOf(fn)
            .slice(0, 50)
            .map((call) => this.isTested(call, reference, presentWhen, hops + 2))
            .includes(true)
        )
      }
      default:
        return false
    }
  }

  // Returns whether the list holds candidates, from which the code picks those that exist.
  isPickedFrom(list, reference, hops) {
    const { parent } = list
    if (parent.type === 'ForOfStatement')
      return this.throughVariable(parent.left.declarations?.[0].id.variable, reference, null, hops)
    if (parent.init === list && parent.id.variable)
      return readsOf(parent.id.variable)
        .slice(0, 8)
        .some((read) => !read.parent.init && this.isPickedFrom(read, reference, hops))
    return ['find', 'filter', 'some'].includes(keyOf(parent))
  }

  afterExit(statement, reference) {
    while (statement.parent.alternate === statement) statement = statement.parent
    const ends = mapAt(this.afterExits, statement.parent)
    if (!(ends.get(identity(reference))?.end < statement.end))
      ends.set(identity(reference), { end: statement.end, reference })
  }

  of(reference) {
    const { node, yields, chosen } = reference
    if (reference.quiet || (reference.tested && !reference.linked)) return GUARDED
    const variable =
      yields?.type === 'Property'
        ? yields.value.variable
        : yields?.parent.init === yields
          ? yields?.parent.id?.variable
          : undefined
    let guard = this.at(node, true)
    if (chosen) guard = both(guard, this.at(chosen, true))
    // Reading a missing member is harmless until it is used.
    if (variable && !reference.fatal)
      guard = both(
        guard,
        readsOf(variable).length ? weakest(readsOf(variable), (read) => this.at(read, true)) : GUARDED,
      )
    const certain = !guard.guarded && !guard.needs.length
    return { ...guard, loads: certain && (reference.waits || (reference.fatal && this.runsAtLoad(node, new Set()))) }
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

  // `atOnce` is true while an error thrown here would still reach a `try` further out.
  at(node, atOnce) {
    const known = this.known[Number(atOnce)]
    if (!known.has(node)) {
      // This placeholder keeps a recursive call from counting as an unguarded way to get here.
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
      if (parent.block === node ? atOnce && swallows : parent.handler === node && this.triesWithReference.has(parent))
        return GUARDED
    }
    if (this.branchesOn(node, VERSION)) return GUARDED
    const earlier = [...(this.afterExits.get(parent)?.values() ?? [])]
      .filter(({ end }) => end <= node.start)
      .map(({ reference }) => reference)
    const needs = [...(this.branches.get(node)?.values() ?? []), ...earlier]
    return needs.includes(undefined)
      ? GUARDED
      : needs.length
        ? { guarded: false, needs: needs.slice(0, MOST_NEEDS) }
        : UNGUARDED
  }

  outside(node, atOnce) {
    if (node.type === 'Program')
      return node.module.entry ? UNGUARDED : weakest(node.module.sites, (site) => this.ofImport(site))
    if (!isFunction(node)) return this.at(node.parent, atOnce)
    const mentions = mentionsOf(node)
    const passedOn = node.parent.arguments?.includes(node) || isCalledAtOnce(node)
    // The host calls what an entry exports.
    const open = node.parent.type.startsWith('Export') && moduleOf(node).entry
    const callers = open ? UNGUARDED : weakest(mentions, (mention) => this.at(mention, atOnce && isCallee(mention)))
    return both(callers, this.at(node.parent, atOnce && Boolean(passedOn)))
  }

  ofImport(site) {
    return site.type === 'ImportExpression' &&
      this.isTested(site, { kind: 'file', owner: '', name: '' }, null, MOST_HOPS)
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
    const ends = mapAt(this.subjectTests, subject)
    if (!ends.has(parent)) {
      const leaves = (one) =>
        one.type === 'IfStatement' &&
        one.consequent.type !== 'ThrowStatement' &&
        exits(one.consequent) &&
        this.mentions(one.test, subject)
      ends.set(parent, parent.body.find(leaves)?.end ?? Infinity)
    }
    return ends.get(parent) <= node.start
  }

  mentions(test, subject) {
    const answers = mapAt(this.subjectTests, subject)
    if (answers.has(test)) return answers.get(test)
    let found = false
    let budget = MOST_TEST_NODES
    const pending = new Set([test])
    for (const root of pending)
      walk(root, (node) => {
        found ||= subject.test(node.name ?? textOf(node) ?? '')
        const source = !found && node.variable && origin(node)
        // The test may read a flag, or call a small helper that computes one.
        if (source?.parent && source.end - source.start < 400 && source.type !== 'ObjectExpression') pending.add(source)
        return !found && --budget > 0
      })
    return answers.set(test, found).get(test)
  }

  underTestOf(node, subject) {
    while (node && !this.branchesOn(node, subject)) node = node.parent
    return Boolean(node)
  }
}
