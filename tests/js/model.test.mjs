import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Model } from '../../verify/dsh_installcheck/run/probe/model.mjs'
import { keepAlive, payloadsOf } from './support.mjs'

async function started(t, script) {
  keepAlive(t)
  const model = Object.assign(new Model(0), { script })
  t.after(() => model.server.close())
  await model.listening
  const { address, port } = model.server.address()
  const post = (path, body = '{}') => fetch(`http://127.0.0.1:${port}${path}`, { method: 'POST', body })
  return { address, port, post }
}

test('outside a turn it gives a plain answer on loopback, and closes the connection', async (t) => {
  const { address, post } = await started(t)
  const response = await post('/v1/chat/completions')
  assert.deepEqual([address, response.headers.get('connection')], ['127.0.0.1', 'close'])
  assert.equal(payloadsOf(await response.text())[0].choices[0].delta.content, 'Check')
})

test('the script gets the request, and the path selects the dialect', async (t) => {
  const { post } = await started(t, ({ path, body }) => ({ text: `${path} ${body.model}` }))
  const response = await post('/v1/messages?beta=a/b', '{"model":"m"}')
  assert.equal(payloadsOf(await response.text())[2].delta.text, '/v1/messages?beta=a/b m')
})

test('a scripted failure has its status and message', async (t) => {
  const { post } = await started(t, () => ({ failure: { status: 429, message: 'slow down' } }))
  const response = await post('/messages')
  assert.equal(response.status, 429)
  assert.deepEqual(await response.json(), { type: 'error', error: { type: 'api_error', message: 'slow down' } })
})

test('bad requests do not stop the server', async (t) => {
  const { post } = await started(t, () => ({}))
  assert.equal((await post('/models')).status, 404)
  await assert.rejects(post('/messages', 'not JSON'))
  assert.equal((await post('/messages')).status, 200)
})

test('a port that is taken is reported', async (t) => {
  const { port } = await started(t)
  await assert.rejects(new Model(port).listening, { code: 'EADDRINUSE' })
})
