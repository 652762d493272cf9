import assert from 'node:assert/strict'
import { join } from 'node:path'
import { test } from 'node:test'
import * as client from '../../verify/dsh_installcheck/checks/client/probe.mjs'
import * as expectations from '../../verify/dsh_installcheck/checks/expectations/probe.mjs'
import * as ownProbe from '../../verify/dsh_installcheck/checks/own_probe/probe.mjs'
import * as seams from '../../verify/dsh_installcheck/checks/seams/probe.mjs'
import { Web } from '../../verify/dsh_installcheck/run/probe/web.mjs'
import { folderWith, serve } from './support.mjs'

// The server trades a token for a cookie as dsh does, and answers an unknown path with its page.
async function probeServing(t, pages) {
  const origin = await serve(t, ({ url, headers }, response) => {
    if (url === '/?token=t') response.writeHead(303, { 'set-cookie': 'auth=1; HttpOnly', location: '/' }).end()
    else response.writeHead(headers.cookie === 'auth=1' ? 200 : 401).end(pages[url] ?? pages['/'])
  })
  return { web: () => new Web(`${origin}/?token=t`).signIn() }
}

test('a browser bundle is run far enough to see what it registers', async (t) => {
  const page = '<script>window.__DSH_BOOT__ = {"entries":[{"id":"p","url":"/p.js"}]}</script>'
  const inspect = async (bundle) =>
    (await client.inspect('p', await probeServing(t, { '/': page, '/p.js': bundle }))).client
  const sound = await inspect(
    "new MutationObserver().observe(document.body); window.__ModuleLoader__.load({ id: 'q' })",
  )
  assert.deepEqual(sound, { pageStatus: 200, hasManifest: true, listed: true, status: 200, registered: ['q'] })
  assert.match((await inspect('export {}')).syntaxError, /^SyntaxError/)
  assert.match((await inspect('absent()')).threw, /^ReferenceError/)
})

test("a route's differing fields are listed, and the page is not taken for a route", async (t) => {
  const probe = await probeServing(t, { '/': 'page', '/stats': '{"tokens":{"system":1,"user":2}}' })
  const json = { 'tokens.system': 1, tokens: { user: 3 }, absent: true }
  const { routes } = await expectations.inspect(
    { before: { calls: [], routes: [{ path: '/stats', json }, { path: '/no' }] } },
    probe,
  )
  assert.deepEqual(routes[0].differing, [
    { field: 'tokens.user', wanted: '3', found: '2' },
    { field: 'absent', wanted: 'true', found: undefined },
  ])
  assert.deepEqual([routes[0].fallback, routes[1].fallback], [false, true])
})

test("a tool's arguments get the session, once there is one", async () => {
  const host = { callTool: (_tool, input) => ({ text: input.of, isError: false }) }
  const orders = { after: { calls: [{ tool: 'echo', arguments: { of: '<{session}>' }, result: 's1' }], routes: [] } }
  const { afterTurns } = await expectations.afterTurns(orders, { host, sessionId: 's1' })
  assert.deepEqual(afterTurns.calls, [{ text: '<s1>', isError: false, matched: true }])
  assert.deepEqual(await expectations.afterTurns(orders, { host }), {})
})

test("a scenario's own probe gives its summary or its error", async (t) => {
  const folder = folderWith(t, { 'a #1.mjs': 'export const probe = (root) => ({ root })', 'b.mjs': '' })
  const probe = { host: { root: 'ctx' }, task: { deadline: 0 } }
  const run = async (name) => (await ownProbe.inspect({ module: join(folder, name) }, probe)).own
  assert.deepEqual(await run('a #1.mjs'), { summary: { root: 'ctx' } })
  assert.match((await run('b.mjs')).error, /exports no function/)
})

test("a seam's text is sought in the package's own files", async (t) => {
  const folder = folderWith(t, {
    'node_modules/@deepseek-ai/a/package.json': {},
    'node_modules/@deepseek-ai/a/lib/index.js': 'present',
    'node_modules/@deepseek-ai/a/node_modules/other/index.js': 'foreign',
    'node_modules/@deepseek-ai/b/package.json': { types: './absent.d.ts' },
  })
  const { argv } = process
  process.argv = [argv[0], join(folder, 'node_modules/@deepseek-ai/a/lib/index.js')]
  t.after(() => Object.assign(process, { argv }))
  const seam = (name, text) => ({ package: `@deepseek-ai/${name}`, text })
  const wanted = [seam('a', 'present'), seam('a', 'foreign'), seam('c', 'x'), seam('b', 'x')]
  const [present, foreign, absent, untyped] = (await seams.inspect({ wanted }, {})).seams
  assert.deepEqual([present.found, foreign.found, absent], [true, false, { hasPackage: false }])
  assert.match(untyped.error, /none of its type files/)
})
