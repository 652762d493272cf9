import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Offers, sorted } from '../../verify/dsh_installcheck/api/offers.mjs'
import { parser } from './support.mjs'

function offersOf(...sources) {
  const offers = new Offers()
  for (const source of sources) offers.read(parser.parse(source))
  return offers
}

const store = (base, body = '') => `class Store extends ${base} { constructor(c) { super(c, 'store'); ${body} } }`

test('a service has the members of its bases, its subclasses and its prototype', () => {
  const family = 'class Base extends Service { base() {} static not() {} }\nclass Disk extends Store { disk() {} }'
  const offers = offersOf(store('Base', 'this.field = 1'), family, 'Store.prototype.late = f')
  assert.deepEqual(sorted(offers.services().get('store')), [
    'base',
    'constructor',
    'ctx',
    'disk',
    'field',
    'late',
    'name',
  ])
})

for (const [why, source] of Object.entries({
  'a computed field': store('Service', 'this[key] = 1'),
  'Object.assign': store('Service', 'Object.assign(this, more)'),
  'a proxy': store('Service', 'return new Proxy(this, {})'),
  'an unknown base': store('OtherService'),
  'a catalogue entry alone': "const SERVICE_API = [{ key: 'store' }]",
  'a dotted service': `${store('Service')}\nconst inject = ['store.goals']`,
})) {
  test(`${why} leaves the members unknown`, () => assert.equal(offersOf(source).services().get('store'), null))
}

test('a class that is no service counts only when any class may', () => {
  const offers = offersOf(store('Error'))
  assert.deepEqual([offers.services().has('store'), offers.services(true).has('store')], [false, true])
})

test('provide() offers an object or an instance', () => {
  const source = "ctx.provide('a', { one() {} })\nclass B { two() {} }\nconst b = new B()\nctx.provide('b', b)"
  assert.deepEqual(Object.fromEntries(offersOf(source).services()), { a: ['one'], b: ['ctx', 'name', 'two'] })
})

test("an event's constant comes from another file only if it is imported", () => {
  const constants = "export const A = 'x/a', B = 'x/b'"
  const offers = offersOf(constants, "import { A } from './a.js'\nctx.emit(A)\nctx.emit(B)\nctx.serial(self, 'x/c')")
  assert.deepEqual(offers.events(), ['x/a', 'x/c'])
  assert.ok(offers.mentioned.has('x/b'))
})

test('slots come from children and from the catalogue', () => {
  const source = "const S = 'b'\nregister({ children: { a: {}, [S]: {} } })\nconst CLIENT_SLOT_API = [{ key: 'c' }]"
  assert.deepEqual(offersOf(source).slots(), ['a', 'b', 'c'])
})
