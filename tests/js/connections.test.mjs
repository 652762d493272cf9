import assert from 'node:assert/strict'
import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { test } from 'node:test'
import { onFailedConnection } from '../../verify/dsh_installcheck/run/probe/connections.mjs'

async function listening() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  return server
}

// Connects to the port of a server that has just been closed.
async function refusal() {
  const server = await listening()
  const { port } = server.address()
  await once(server.close(), 'close')
  const [error] = await once(connect(port, '127.0.0.1'), 'error')
  return error.code
}

test('a refusal is reported until the watch stops, and still reaches the caller', async () => {
  const codes = []
  const stop = onFailedConnection((code) => codes.push(code))
  assert.equal(await refusal(), 'ECONNREFUSED')
  stop()
  await refusal()
  assert.deepEqual(codes, ['ECONNREFUSED'])
})

test('an error after the connection was made is not reported', async (t) => {
  const codes = []
  t.after(onFailedConnection((code) => codes.push(code)))
  const server = await listening()
  t.after(() => server.close())
  const socket = connect(server.address().port, '127.0.0.1')
  await once(socket, 'connect')
  await once(socket.destroy(new Error('later')), 'error')
  assert.deepEqual(codes, [])
})
