import assert from 'node:assert/strict'
import { join } from 'node:path'
import { test } from 'node:test'
import { HostCode } from '../../verify/dsh_installcheck/api/host_code.mjs'
import { folderWith, parser } from './support.mjs'

function hostOf(t, files) {
  const folder = folderWith(t, { 'a/package.json': { main: 'index.js' }, ...files })
  return new HostCode(new Map(['a', 'b'].map((name) => [`@host/${name}`, join(folder, name)])), parser)
}

const exportsOf = (t, source, files) => hostOf(t, { 'a/index.js': source, ...files }).subpaths()['@host/a']['.']

test('every form of export is listed', (t) => {
  const source = "export const a = 1\nexport { a as b }\nexport * as c from 'other'\nexport default 1"
  assert.deepEqual(exportsOf(t, source), ['a', 'b', 'c', 'default'])
})

test('`export {}` gives a known, empty list, and CommonJS an unknown one', (t) => {
  assert.deepEqual(exportsOf(t, 'export {}'), [])
  assert.equal(exportsOf(t, 'exports.a = 1'), null)
})

test('`export *` follows files and packages, without their defaults', (t) => {
  const files = {
    'a/chunk.js': 'export const near = 1\nexport default 1',
    'b/package.json': { exports: { './sub': './sub.js' } },
    'b/sub.js': 'export const far = 1',
  }
  assert.deepEqual(exportsOf(t, "export * from './chunk.js'\nexport * from '@host/b/sub'", files), ['far', 'near'])
})

test('`export *` from outside the host, or in a cycle, leaves the list unknown', (t) => {
  assert.equal(exportsOf(t, "export const a = 1\nexport * from 'elsewhere'"), null)
  assert.equal(exportsOf(t, "export * from './index.js'"), null)
})

test('an event that only an imported chunk names is found', (t) => {
  const host = hostOf(t, {
    'a/index.js': "import './chunk.js'\nexport {}",
    'a/chunk.js': "ctx.emit('chunk/event')",
    'a/unused.js': "ctx.emit('unused/event')",
  })
  host.subpaths()
  assert.deepEqual(host.server.events(), ['chunk/event'])
})

test("a browser half is read as the page's module, and not as a subpath", (t) => {
  const host = hostOf(t, {
    'a/package.json': { exports: { './client': './client.js', './x/*': './*', './hidden': null }, dsh: { client: {} } },
    'a/client.js': "define(exports, Symbol.toStringTag, {})\ndefine(exports, 'b', {})\nexports.a = 1",
  })
  assert.deepEqual(host.subpaths(), { '@host/a': { './client': null, './x/*': null } })
  assert.deepEqual(host.clientModules(), { '@host/a': ['a', 'b'] })
})
