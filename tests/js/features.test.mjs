import assert from 'node:assert/strict'
import { test } from 'node:test'
import { saysItFailed } from '../../verify/dsh_installcheck/checks/features/answers.mjs'
import { listFeatures } from '../../verify/dsh_installcheck/checks/features/find.mjs'
import { Host } from '../../verify/dsh_installcheck/run/probe/host.mjs'
import { onServed } from '../../verify/dsh_installcheck/run/probe/requests.mjs'
import { Throws } from '../../verify/dsh_installcheck/run/probe/throws.mjs'
import { keepAlive } from './support.mjs'

// This imitates the services of releases that no registry here serves.
const hostWith = (services) => new Host({ root: { get: (name) => services[name] }, fiber: { entry: { parent: {} } } })

test('an error that is returned as a value is no success', () => {
  const failures = [{ error: 'no key' }, '{"error":{"code":1}}', { ok: false }, '{"success":false}', 'Error: no file']
  const successes = ['{"ok":true,"error":null,"errors":0}', { error: 0 }, 'Errors: none', 'No error.', '[]', undefined]

  assert.deepEqual(
    [...failures, { status: 'error' }, '错误：没有密钥'].filter((one) => !saysItFailed(one)),
    [],
  )
  assert.deepEqual(successes.filter(saysItFailed), [])
})

test('tools are listed on a host without schemas(), and a listing that throws is reported', async (t) => {
  keepAlive(t)
  const skills = {
    list() {
      throw new Error('no index')
    },
  }
  const host = hostWith({ tools: { getAll: (agent) => [{ name: `of ${agent}` }] }, skills })

  const { registered, unlisted } = await listFeatures({ host, agent: 'one' })

  assert.deepEqual(registered.tool, ['of one'])
  assert.equal(registered.skill, undefined)
  assert.deepEqual(Object.keys(unlisted), ['skill'])
  assert.equal(unlisted.skill.error, 'Error: no index')
})

test("a watched handler gets the host's third argument, and a route of the connection has its own path", async () => {
  const handler = (_request, response, peer) => response.end(peer)
  const webServer = Object.create({ match: () => ({ path: '/api', handler }) })
  const connection = { fetchRoutes: new Map([['/api/note', { methods: new Set(['GET']) }]]) }
  const served = []
  onServed({ host: hostWith({ webServer, connection }), throws: new Throws([], '') }, (one) => served.push(one))

  for (const path of ['/api/note', '/api/other'])
    await webServer.match(path).handler({ method: 'GET' }, { end() {} }, 'the owner')

  assert.deepEqual(
    served.map(({ route, body }) => [route, body]),
    [
      ['/api/note', 'the owner'],
      ['/api', 'the owner'],
    ],
  )
})
