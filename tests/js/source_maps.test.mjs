import assert from 'node:assert/strict'
import { test } from 'node:test'
import { sourceMapOf } from '../../verify/dsh_installcheck/api/scanner/source_maps.mjs'

const mapOf = (source, more) => ({ version: 3, sources: [source], names: [], mappings: 'AAAA', ...more })

function firstSource(texts, directory = '', manifest = {}) {
  const index = new Map(Object.entries(texts))
  const files = { index, manifest, text: (name) => index.get(name) }
  return sourceMapOf(files, 'lib/client.js', directory)?.findEntry(0, 0).originalSource
}

const named = (map, directory, manifest) =>
  firstSource({ 'lib/client.js.map': JSON.stringify(map) }, directory, manifest)

for (const [way, map] of Object.entries({
  'a relative path': mapOf('../src/ui/a b.ts'),
  'a root of /': mapOf('src/ui/a b.ts', { sourceRoot: '/' }),
  'a relative root': mapOf('ui/a b.ts', { sourceRoot: '../src/' }),
  'a root inside an index map': {
    version: 3,
    sections: [{ offset: { line: 0, column: 0 }, map: mapOf('ui/a b.ts', { sourceRoot: '../src' }) }],
  },
  'an encoded name': mapOf('../src/ui/a%20b.ts'),
  'a query': mapOf('../src/ui/a b.ts?vue&type=script'),
  "webpack's scheme": mapOf('webpack://p/./src/ui/a b.ts?12ab'),
  "the builder's own path": mapOf('C:\\work\\p\\src\\ui\\a b.ts'),
  "dsh's preset": mapOf('../../../packages/client/p/src/ui/a b.ts'),
})) {
  test(`a source is named from the plugin's folder, given ${way}`, () => assert.equal(named(map), 'src/ui/a b.ts'))
}

test('a name with a bare percent sign stays', () => assert.equal(named(mapOf('../100%.ts')), '100%.ts'))

test("another package's source is not taken for the plugin's own", () => {
  const sources = ['../../../packages/other/src/a.ts', '../../../packages/p/src/index.ts']
  assert.equal(named(mapOf('', { sources })), '../other/src/a.ts')
  assert.equal(named(mapOf(sources[0]), 'packages/p'), '../other/src/a.ts')
  assert.equal(named(mapOf('../../other/src/a.ts'), 'packages/p'), '../other/src/a.ts')
  const repository = { directory: 'packages/p' }
  assert.equal(named(mapOf('../../../packages/p/a.ts'), '', { repository }), 'a.ts')
})

test("a map's address is a URL", () => {
  const map = JSON.stringify(mapOf('../src/a.ts'))
  const withAddress = (address) => ({ 'lib/client.js': `//# sourceMappingURL=${address}\n`, 'maps/a b.map': map })
  assert.equal(firstSource(withAddress('../maps/a%20b.map?v=1')), 'src/a.ts')
  assert.equal(firstSource(withAddress(`data:application/json,${encodeURIComponent(map)}`)), 'src/a.ts')
  assert.equal(firstSource(withAddress(`data:application/json;base64,${btoa(map)}`)), 'src/a.ts')
  assert.equal(firstSource(withAddress('absent.map')), undefined)
})
