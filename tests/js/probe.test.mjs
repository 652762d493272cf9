import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { folderWith, sourcePath } from './support.mjs'

// This imitates just enough of a host, with an active, a pending, a failed and a disabled row.
const HOST = `
import { apply } from '${pathToFileURL(sourcePath('run/probe/row.mjs'))}'
const row = (id, more) => ({ id, options: { id, name: id }, ...more })
const rows = [
  row('a', { fiber: { state: 2 } }),
  row('b', { fiber: { state: 0, inject: { absent: {} }, ctx: { get() {} } } }),
  row('c', { fiber: { state: 3, _error: 'broken' } }),
  row('d', { disabled: true }),
]
const services = {
  loader: { entries: () => rows, await() {} },
  appReady: { onReady: (done) => done() },
  appExit: (code) => { process.exitCode = code },
}
const root = { get: (name) => services[name], registry: new Map(), reflect: { store: {} } }
const logger = { buffer: [{ args: ['%s!', 'hello'] }, { args: ['hello!'] }] }
apply({ root, logger, on() {}, fiber: { entry: { parent: {} } } }, { folder: process.cwd() })
`

function observe(t, host) {
  const cwd = folderWith(t, {
    'host.mjs': host,
    'broken.mjs': "export function inspect() { throw new Error('a part failed') }",
    'sound.mjs': 'export const afterWatch = (orders) => ({ orders })',
    'task.json': {
      deadline: Date.now() + 60_000,
      stallMs: 60_000,
      windowMs: 0,
      lingerMs: 100,
      ownPackages: [''],
      parts: [{ module: 'broken.mjs' }, { module: 'sound.mjs', orders: 7 }],
    },
  })
  const { status } = spawnSync(process.execPath, ['host.mjs'], { cwd })
  return { status, ...JSON.parse(readFileSync(join(cwd, 'report.json'), 'utf8')) }
}

test('the report has the rows, the log, the stop, and each part that worked', (t) => {
  const { status, phase, rows, logged, stop, orders, partErrors } = observe(t, HOST)
  assert.deepEqual([status, phase, logged, stop.how, orders], [0, 'observed', ['hello!'], 'natural', 7])
  assert.deepEqual(
    rows.map(({ state }) => state),
    ['active', 'pending', 'failed', 'disabled'],
  )
  assert.deepEqual([rows[1].missing, rows[2].error], [['absent'], 'broken'])
  assert.match(partErrors.join(), /a part failed/)
})

test('a leaked timer makes the stop linger', (t) => {
  const { stop } = observe(t, `${HOST}\nsetInterval(() => {}, 1000)`)
  assert.equal(stop.how, 'lingering')
  assert.ok(stop.resources.includes('Timeout'))
})

test('a host that the probe cannot attach to is reported', (t) => {
  const { status, phase, error } = observe(t, HOST.replace('fiber: { entry: { parent: {} } }', ''))
  assert.deepEqual([status, phase], [70, 'mounted'])
  assert.match(error, /^TypeError/)
})
