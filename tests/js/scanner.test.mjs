import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { test } from 'node:test'
import { readPlugin } from '../../verify/dsh_installcheck/api/scanner/reading.mjs'
import { folderWith, PARSER_FOLDER, sourcePath } from './support.mjs'

// Builds the task that api/reading.py sends.
function taskFor(t, sources, limits) {
  const files = {}
  let offset = 0
  for (const [name, source] of Object.entries(sources)) {
    files[name] = [offset, Buffer.byteLength(source)]
    offset += Buffer.byteLength(source)
  }
  return {
    parser: PARSER_FOLDER,
    blob: join(folderWith(t, { blob: Object.values(sources).join('') }), 'blob'),
    files,
    manifest: {
      name: 'p',
      type: 'module',
      exports: { '.': './index.js', './client': './client.js', './x/*': './*.js' },
    },
    entries: [
      { specifier: 'p', side: 'server', loads: true },
      { specifier: 'p/client', side: 'browser', loads: true },
    ],
    limits: { bytes: 2 ** 20, depth: 500, uses: 100, ...limits },
  }
}

const read = (t, sources, limits) => readPlugin(taskFor(t, sources, limits))
const plugin = (body, top = '') => ({ 'index.js': `${top}\nexport function apply(ctx) {\n${body}\n}` })
const named = (reading, wanted) => reading.uses.filter(({ name }) => name === wanted)
const isUnguarded = ({ guarded, needs }) => !guarded && !needs.length
const unguarded = (reading) => reading.uses.filter(isUnguarded).map(({ side, kind, name }) => `${side} ${kind} ${name}`)

test('a reading has the keys that Python decodes', (t) => {
  const own = { services: {}, events: [], slots: [], mentioned: [], unbound: {} }
  const facts = { side: 'server', needs: [], loads: false, at: ['index.js:3'] }
  assert.deepEqual(read(t, plugin('ctx.store.old()')), {
    uses: [
      { ...facts, kind: 'service', owner: '', name: 'store', guarded: true },
      { ...facts, kind: 'member', owner: 'store', name: 'old', guarded: false },
    ],
    server: { ...own, functions: { 'index.js': 1 } },
    browser: { ...own, functions: {} },
    files: 1,
    unread: {},
  })
})

for (const [way, sources] of Object.entries({
  'an alias': plugin('const store = ctx.store, again = store\nagain.old()'),
  'a pattern': plugin('const { store: { old } } = ctx\nold()'),
  'get()': plugin("ctx.get('store')?.old()"),
  'a constant key': plugin('ctx.store[KEY]()', "const KEY = 'old'"),
  'a try that throws again': plugin('try { ctx.store.old() } catch (error) { throw error }'),
  'a field and a getter': plugin(
    'new K(ctx)',
    'class K { #c; constructor(c) { this.#c = c }\nget s() { return this.#c.store }\nall() { this.s.old() } }',
  ),
  'a subpath and a re-export': {
    ...plugin('run({ store: ctx.store })', "import { run } from 'p/x/barrel'"),
    'barrel.js': "export { f as run } from './chunk.js'",
    'chunk.js': 'export function f({ store }) { store.old() }',
  },
  CommonJS: { 'index.js': "export * from './main.cjs'", 'main.cjs': 'exports.apply = (c) => c.store.old()' },
})) {
  test(`a member is followed through ${way}`, (t) => {
    assert.deepEqual(unguarded(read(t, sources)), ['server member old'])
  })
}

for (const body of [
  "if (typeof ctx.store.old === 'function') ctx.store.old()",
  'if (!ctx.store.old) return\nctx.store.old()',
  "if ('old' in ctx.store) ctx.store.old()",
  'ctx.store.old?.()',
  'if (ctx.store.fresh) ctx.store.fresh()\nelse ctx.store.old()',
  'try { ctx.store.old() } catch {}',
  "if (process.env.DSH_VERSION < '0.2') ctx.store.old()",
]) {
  test(`this is guarded: ${JSON.stringify(body)}`, (t) => {
    const found = named(read(t, plugin(body)), 'old')
    assert.ok(found.length > 0)
    assert.deepEqual(found.filter(isUnguarded), [])
  })
}

test("a plugin's own objects are not taken for the host's", (t) => {
  const body = 'void [{}].map((ctx) => ctx.store.old())\nf(ctx.store)\nf({ old() {} })'
  assert.deepEqual(named(read(t, plugin(body, 'const f = (o) => o.old()')), 'old'), [])
})

test('a reference inside inject() needs the injected service', (t) => {
  const [event] = named(read(t, plugin("ctx.inject(['web'], (c) => c.on('web/ready', f))")), 'web/ready')
  assert.deepEqual(event.needs, [{ kind: 'service', owner: '', name: 'web' }])
})

test('a static import is needed to load, and a lazy one is not', (t) => {
  const sources = plugin("import('./lazy.js')", "import { early } from '@deepseek-ai/a'")
  const reading = read(t, { ...sources, 'lazy.js': "import { late } from '@deepseek-ai/a'" })
  assert.deepEqual([named(reading, 'early')[0].loads, named(reading, 'late')[0].loads], [true, false])
})

test('what the plugin provides itself is listed', (t) => {
  const { server } = read(t, plugin("ctx.provide('mine', {})\nctx.emit('mine/ready')\nctx.store.extra = f"))
  const offered = { services: { mine: null }, events: ['mine/ready'], slots: [], mentioned: ['store.extra'] }
  assert.deepEqual(server, { ...offered, functions: { 'index.js': 1 }, unbound: { f: ['index.js:5'] } })
})

test('only a start that fails on Windows is reported', (t) => {
  const body = "spawn('npm', [])\nspawn('npx', [], { shell: true })\nspawn('git')\nif (!isWindows) spawn('pnpm')"
  assert.deepEqual(unguarded(read(t, plugin(body, "import { spawn } from 'node:child_process'"))), [
    'server program npm',
  ])
})

test("the specimen's missing name is found for every kind of reference", (t) => {
  const source = (name) => [name, readFileSync(sourcePath(`api/specimen/${name}`), 'utf8')]
  const found = unguarded(read(t, Object.fromEntries(['index.js', 'client.js'].map(source))))
  const kinds = (side) =>
    found.filter((one) => one.startsWith(side) && /missing/i.test(one)).map((one) => one.split(' ')[1])
  assert.deepEqual(kinds('server').sort(), ['event', 'export', 'member', 'package', 'service'])
  assert.deepEqual(kinds('browser').sort(), ['event', 'export', 'member', 'module', 'service', 'slot'])
})

test("a browser half's module is named as it was asked for", (t) => {
  const client = "window.__ModuleLoader__.load({ id: 'p', factory: (require) => require('@deepseek-ai/a/client') })"
  assert.deepEqual(unguarded(read(t, { ...plugin(''), 'client.js': client })), ['browser module @deepseek-ai/a/client'])
})

test('a source map gives the first place', (t) => {
  const map = JSON.stringify({ version: 3, sources: ['../src/a.ts'], names: [], mappings: ';;AAIA' })
  const [{ at }] = named(read(t, { ...plugin('ctx.store.old()'), 'index.js.map': map }), 'old')
  assert.deepEqual(at, ['src/a.ts:5', 'index.js:3'])
})

test('what cannot be read is listed with the reason', (t) => {
  const sources = plugin('ctx.store.old()')
  assert.match(read(t, plugin('(')).unread['index.js'], /^it does not parse/)
  assert.match(read(t, sources, { depth: 3 }).unread['index.js'], /nested past the limit of 3/)
  assert.match(read(t, sources, { bytes: 1 }).unread['index.js'], /the code is past the limit/)
  assert.match(read(t, sources, { uses: 1 }).unread['the code'], /more than 1 different uses/)
  assert.deepEqual(read(t, { 'index.js': "import './a.ts'", 'a.ts': '' }).unread, { 'a.ts': 'it is not JavaScript' })
})

test('the process answers after a task that broke it, and ends with its input', async (t) => {
  const child = spawn(process.execPath, [sourcePath('api/scanner/scan.mjs')])
  t.after(() => child.kill())
  const lines = createInterface({ input: child.stdout })
  const ask = async (task) => {
    child.stdin.write(`${JSON.stringify(task)}\n`)
    return JSON.parse(await once(lines, 'line'))
  }
  assert.match((await ask({})).unread['the code'], /^this tool failed on it/)
  assert.deepEqual(unguarded(await ask(taskFor(t, plugin('ctx.store.old()')))), ['server member old'])
  child.stdin.end()
  assert.deepEqual(await once(child, 'exit'), [0, null])
})

const unbound = (t, sources, side = 'server') => Object.keys(read(t, sources)[side].unbound)

test('a name that the code does not define is listed with its place, in both halves', (t) => {
  const client = 'function a() { function inner() {} }\nwindow.onload = () => { a(); inner() }'
  const reading = read(t, { ...plugin('return archive(__dirname)'), 'client.js': client })

  assert.deepEqual(reading.server.unbound, { archive: ['index.js:3'], __dirname: ['index.js:3'] })
  assert.deepEqual(reading.browser.unbound, { window: ['client.js:2'], inner: ['client.js:2'] })
})

test('a guarded name, one that the code defines as a global, and dead code are not listed', (t) => {
  const harmless = [
    "if (typeof Deno !== 'undefined') Deno.exit()",
    "if (typeof window !== 'undefined') document.title",
    'try { return Missing } catch { return 0 }',
    'globalThis.shared = 1; return shared',
    'Object.assign(globalThis, { shared: 1 }); return shared',
    'function unused() { helper() } function helper() { unused(); missing() }',
    'page.evaluate(() => document.title); var page',
    'function inPage() { location.reload() } return String(inPage)',
    "return ((root, make) => (typeof define === 'function' ? define(make) : make()))(0, () => arguments)",
  ]

  for (const body of harmless) assert.deepEqual(unbound(t, plugin(body)), [], body)
  assert.deepEqual(unbound(t, plugin('try { missing() } catch (error) { return error }')), ['missing'])
})

test('a bundled library may know other platforms, and a loaded script defines its own name', (t) => {
  const library =
    '// node_modules/old/index.js\nconst request = () => new ActiveXObject(BUILD_FLAG, typo)\n// src/index.ts'
  const client = "document.createElement('script').src = '/assets/echarts.min.js'; echarts.init(chart)"

  assert.deepEqual(unbound(t, plugin('request(OWN_FLAG)', library)), ['typo', 'OWN_FLAG'])
  assert.deepEqual(unbound(t, { 'client.js': client }, 'browser'), ['document', 'chart'])
})
