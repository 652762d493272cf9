import assert from 'node:assert/strict'
import { test } from 'node:test'
import { readPage } from '../../verify/dsh_installcheck/run/probe/page.mjs'
import { folderWith, parser } from './support.mjs'

const NAMESPACE = 'const ns = Object.freeze(Object.defineProperty({ __proto__: null, b: 1, a: 2 }, "tag", {}))'
const FORMS = [
  ['a namespace', 'ns', ['a', 'b']],
  ['a wrapped namespace', "wrap('ui', ns)", ['a', 'b']],
  ['an inlined wrapper', "{ id: 'ui', factory: () => ns }", ['a', 'b']],
  ["a CommonJS helper's result", 'interop(ns)', null],
  ['an object with a spread', '{ a: 1, ...ns }', null],
]

for (const [name, form, exported] of FORMS) {
  test(`the exports of ${name} are ${exported ?? 'unknown'}`, (t) => {
    const folder = folderWith(t, {
      'dist/assets/index.js': `${NAMESPACE}\nregister({ '@deepseek-ai/cordis': {}, ui: ${form} })`,
      'dist/assets/vendor.js': 'This file does not name the framework, so it is not parsed.',
    })
    const { modules } = readPage(new Map([['@deepseek-ai/dsh-web-frontend', folder]]), parser)
    assert.deepEqual(modules, { '@deepseek-ai/cordis': [], ui: exported })
  })
}

test('a host without a page has no modules', () => {
  assert.deepEqual(readPage(new Map(), parser), { modules: {}, programs: [] })
})
