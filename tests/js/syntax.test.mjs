import assert from 'node:assert/strict'
import { test } from 'node:test'
import {
  CONDITIONS,
  declaredBy,
  keyOf,
  propertyOf,
  subpathsOf,
  targetOf,
  textOf,
  walk,
} from '../../verify/dsh_installcheck/run/probe/syntax.mjs'
import { parser } from './support.mjs'

const expression = (source) => parser.parse(`(${source})`).body[0].expression

test('code that is no module is parsed as a script', () => {
  assert.equal(parser.parse('export {}').sourceType, 'module')
  assert.equal(parser.parse('return 1').sourceType, 'script')
})

test('the error is that of the attempt that got furthest', () => {
  assert.throws(() => parser.parse("import 'a'\nlet = = 1", ['script', 'module']), /\(2:\d+\)/)
})

test('a walk gives depths, and can skip children', () => {
  const seen = []
  walk(expression('[a, , () => b, [c]]'), (node, _parent, depth) => {
    if (node.name) seen.push(`${node.name}${depth}`)
    return node.type !== 'ArrowFunctionExpression'
  })
  assert.deepEqual(seen, ['a1', 'c2'])
})

test('only constant text and constant keys are read', () => {
  assert.deepEqual(["'a'", '`b`', '1', 'name'].map(expression).map(textOf), ['a', 'b', undefined, undefined])
  assert.deepEqual(['o.a', "o['b']", 'o[c]'].map(expression).map(keyOf), ['a', 'b', undefined])
  assert.equal(keyOf(expression('class { #p }').body.body[0]), '#p')
  assert.equal(propertyOf(expression('{ a: 1, ...rest, a: 2 }'), 'a').value, 2)
})

test('an export declares each name of its pattern', () => {
  const [statement] = parser.parse('export const { a, b: [c = 1, , ...d], ...e } = {}, f = 1').body
  assert.equal(
    declaredBy(statement)
      .map(({ name }) => name)
      .join(''),
    'acdef',
  )
})

test("conditions are tried in the manifest's order", () => {
  const entry = { types: './a.d.ts', browser: './b.js', node: { require: './c.cjs' }, default: ['./d.js'] }
  assert.equal(targetOf(entry, CONDITIONS.server), './d.js')
  assert.equal(targetOf(entry, CONDITIONS.browser), './b.js')
  assert.equal(targetOf(null, CONDITIONS.server), undefined)
})

test('each form of manifest gives a table of subpaths', () => {
  assert.deepEqual(subpathsOf({}), { '.': 'index.js', './*': './*' })
  assert.deepEqual(subpathsOf({ exports: { import: './a.js' } }), { '.': { import: './a.js' } })
  assert.deepEqual(subpathsOf({ exports: { './a': './a.js' } }), { './a': './a.js' })
})
