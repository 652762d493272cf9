// Lists the names that one half of a plugin uses and does not define. The judge takes away the host's real globals.
import { isRead } from '../../run/probe/names.mjs'
import { isClass, isFunction, keyOf, textOf, walk } from '../../run/probe/syntax.mjs'
import { mentionsOf, moduleOf, origin, readsOf } from './values.mjs'

const GLOBAL_OBJECTS = new Set(['globalThis', 'window', 'self', 'global'])
const OF_COMMONJS = new Set(['require', 'module', 'exports', '__dirname', '__filename'])
// Code that is written for several of these tests where it runs, and often only once, far from the use.
const ENVIRONMENTS = ['browser', 'worker', 'node', 'amd', 'denoBuiltin', 'bunBuiltin', 'webextensions', 'wsh']
// esbuild, Rolldown and webpack name each source in a comment.
const SOURCE_COMMENT = /^[ \t]*(?:\/\/#region |\/\/ |\/\*\*\*\/ ")(\S+\.[cm]?[jt]sx?)\b/gm
const RUNS_IN_A_PAGE = /^(evaluate\w*|\$?\$eval|addInitScript|waitForFunction|executeScript|execute)$/
const MOST_TEST_STATEMENTS = 3

/** @param {import('./program.mjs').Program} program @returns {Map<string, Untyped[]>} The mentions of each name. */
export function unboundNames(program, places) {
  const lists = program.parser.require('globals')
  const known = new Set(ENVIRONMENTS.flatMap((name) => Object.keys(lists[name])))
  const mentions = program.modules.flatMap(({ unbound }) => unbound)
  const provided = new Set(['arguments', ...mentions.flatMap(testedOrDefinedBy)])
  const scripts = namesOfLoadedScripts(program)
  const isPlatforms = ({ name }) => known.has(name)
  const found = new Map()
  for (const module of program.modules) {
    const isPortable = module.unbound.some((node) => isPlatforms(node) && isTested(node))
    const isCommonJs = program.side === 'server' && module.ast.sourceType === 'script'
    const hoisted = functionsInBlocks(module)
    for (const node of module.unbound) {
      const { name } = node
      if (Object.hasOwn(lists.es2021, name) || provided.has(name) || hoisted.has(name)) continue
      if ((isCommonJs && OF_COMMONJS.has(name)) || isFeatureTest(node) || !isReached(node)) continue
      if (scripts.has(name.toLowerCase())) continue
      // A library knows platforms and build constants that no list has.
      const mayBePlatforms = isPlatforms(node) || !/^[a-z]/.test(name)
      if (mayBePlatforms && isInLibrary(node, places)) continue
      if (isPlatforms(node) && (isPortable || isSentToAPage(node))) continue
      ;(found.get(name) ?? found.set(name, []).get(name)).push(node)
    }
  }
  return found
}

const isTested = ({ parent }) => parent.operator === 'typeof'

function* above(node) {
  for (let outer = node; outer; outer = outer.parent) yield outer
}

// Lists the globals that this mention tests for, or may define: `typeof a`, `window.a`, `'a' in window` or `a = 1`.
function testedOrDefinedBy(node) {
  const own = isTested(node) || (!isRead(node) && !isStrict(node)) ? [node.name] : []
  return GLOBAL_OBJECTS.has(node.name) ? [...own, ...propertiesOf(node)] : own
}

function propertiesOf(object, hops = 0) {
  const { parent } = object
  if (parent.object === object) return [keyOf(parent)]
  if (parent.operator === 'in') return [textOf(parent.left)]
  if (parent.arguments?.[0] === object)
    return parent.arguments.flatMap((given) => origin(given)?.properties?.map(keyOf) ?? textOf(origin(given)))
  const alias = hops < 2 && parent.init === object && parent.id.variable
  return alias ? readsOf(alias).flatMap((read) => propertiesOf(read, hops + 1)) : []
}

const isStrict = (node) =>
  [...above(node)].some(
    (outer) => outer.sourceType === 'module' || isClass(outer) || outer.body?.[0]?.directive === 'use strict',
  )

// Outside strict mode, a function that is declared in a block can be used after it.
function functionsInBlocks({ ast, unbound }) {
  const names = new Set()
  if (ast.sourceType === 'script' && unbound.length)
    walk(ast, (node, parent) => {
      if (node.type === 'FunctionDeclaration' && !isFunction(parent.parent)) names.add(node.id.name)
    })
  return names
}

// A script that is loaded at run time defines globals, and its address usually holds their names.
function namesOfLoadedScripts({ modules }) {
  const loading = /createElement\(\s*["'`]script|importScripts\(|<script|\beval\b|runInThisContext/
  if (!modules.some(({ source }) => loading.test(source))) return new Set()
  const addresses = modules.flatMap(({ source }) => source.match(/[\w@./-]{1,200}\.m?js\b|https?:\/\/[\w@./-]+/g) ?? [])
  const spellings = addresses.flatMap((text) => [text, text.replaceAll('-', ''), text.replaceAll('.js', 'js')])
  return new Set(spellings.flatMap((text) => text.toLowerCase().split(/\W/)))
}

// A short `try` whose `catch` does not look at the error expects that error.
function isFeatureTest(node) {
  for (const outer of above(node)) {
    if (isFunction(outer)) return false
    const { block, handler } = outer.parent ?? {}
    if (outer.type === 'WithStatement') return true
    if (block === outer && handler && block.body.length <= MOST_TEST_STATEMENTS)
      return !(handler.param?.variable && readsOf(handler.param.variable).length)
  }
  return false
}

// Code is dead if it is in a named function or class that no live code mentions.
function isReached(node) {
  const pending = new Set([holderOf(node)])
  for (const holder of pending) {
    if (!holder || isExported(holder)) return true
    for (const mention of mentionsOf(holder)) pending.add(holderOf(mention))
  }
  return false
}

const isNamed = (node) =>
  node.type.endsWith('Declaration') ? node.id : node.parent.init === node && node.parent.id.variable
const holderOf = (node) => [...above(node)].find((outer) => (isFunction(outer) || isClass(outer)) && isNamed(outer))
const isExported = ({ parent }) => (parent.init ? parent.parent.parent : parent).type.startsWith('Export')

// Server code can hand a function to a browser, as an argument of Playwright's or as its text.
function isSentToAPage(node) {
  const isSent = ({ parent }) =>
    RUNS_IN_A_PAGE.test(keyOf(parent.callee) ?? '') ||
    keyOf(parent) === 'toString' ||
    parent.type === 'TemplateLiteral' ||
    parent.callee?.name === 'String'
  const pending = new Set([...above(node)].filter(isFunction))
  for (const fn of pending) {
    if ([fn, ...mentionsOf(fn)].some(isSent)) return true
    for (const mention of mentionsOf(fn)) for (const outer of above(mention)) if (isFunction(outer)) pending.add(outer)
  }
  return false
}

function isInLibrary(node, places) {
  const module = moduleOf(node)
  module.sourceComments ??= [...module.source.matchAll(SOURCE_COMMENT)]
  const comment = module.sourceComments.findLast(({ index }) => index < node.start)
  return [comment?.[1] ?? '', ...places.of(node)].some((place) => /(^|\/)(node_modules|vendor)\/|\.min\.js/.test(place))
}
