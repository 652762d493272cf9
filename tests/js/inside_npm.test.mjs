import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { test } from 'node:test'
import { promisify } from 'node:util'
import { folderWith, serve, sourcePath } from './support.mjs'

// `npm run` names its own program, and these tests preload into that.
const NPM = process.env.npm_execpath
const options = { skip: !NPM && 'start the tests with `npm test`' }

async function preloaded(script, cwd, variables, input = '') {
  const env = { HOME: join(cwd, 'home'), USERPROFILE: join(cwd, 'home'), ...variables }
  const command = ['--require', sourcePath(`provision/network/${script}`), NPM, 'config', 'get', 'registry']
  const running = promisify(execFile)(process.execPath, command, { cwd, env })
  running.child.stdin.end(input)
  return (await running).stdout
}

test('settings come in layers, with defaults filled in and files found', options, async (t) => {
  const cwd = folderWith(t, {
    'package.json': {},
    '.npmrc': '//registry.test/:_authToken=from-project',
    'pnpm/rc': `cafile=beside.pem\ncertfile=absent.pem\nproxy=\${UNSET:-http://proxy.test/}`,
    'pnpm/beside.pem': '',
  })
  const pnpm = { cwd, rc: join(cwd, 'pnpm', 'rc'), auth: join(cwd, 'absent'), yaml: { ca: ['a', 'b'] }, env: {} }
  const { layers } = JSON.parse(await preloaded('npm_settings.cjs', cwd, {}, JSON.stringify(pnpm)))
  const files = { cafile: join(cwd, 'pnpm', 'beside.pem'), certfile: join(cwd, 'absent.pem') }
  assert.deepEqual(Object.fromEntries(layers[2]), { ...files, proxy: 'http://proxy.test/' })
  assert.deepEqual(layers[5], [['//registry.test/:_authToken', 'from-project']])
  assert.deepEqual(layers[6], [
    ['ca', 'a'],
    ['ca', 'b'],
  ])
})

test('a lookup goes on after a missing package, and stops at a failing registry', options, async (t) => {
  const page = { 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': { version: '1.0.0' } } }
  const statuses = { '/missing': 404, '/failing': 500 }
  const origin = await serve(t, ({ url }, response) =>
    response.writeHead(statuses[url] ?? 200).end(JSON.stringify(page)),
  )
  const wanted = ['missing', 'found', 'failing', 'later'].map((name) => [name, 'latest'])
  const cwd = folderWith(t, { 'package.json': {}, 'wanted.json': { wanted, atOnce: 1 } })
  const printed = await preloaded('look_up.cjs', cwd, { npm_config_registry: origin })
  assert.equal(printed, '[1,{"name":"found","version":"1.0.0"}]\n')
})

test("a registry's Retry-After is printed", options, async (t) => {
  const origin = await serve(t, (_, response) => response.writeHead(429, { 'retry-after': '7' }).end())
  const variables = { npm_config_registry: origin, FAILED_ADDRESS: `${origin}/a` }
  assert.equal(await preloaded('retry_after.cjs', folderWith(t, { 'package.json': {} }), variables), '7')
})
