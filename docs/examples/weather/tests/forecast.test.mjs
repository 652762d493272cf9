import assert from 'node:assert/strict'
import { after, beforeEach, test } from 'node:test'
import { liveHost } from './dsh-installcheck.cjs'

const dsh = await liveHost({ scenario: 'scenario.toml' })
beforeEach(() => dsh.reset())
after(() => dsh.close())

test('the service is asked for the city', async () => {
  await dsh.turn({ calls: [{ tool: 'forecast', arguments: { city: '北京' } }] })

  const [{ url }] = await dsh.serviceRequests()
  assert.equal(new URL(url).searchParams.get('city'), '北京')
})

test('a busy service is an error, and the next call works', async () => {
  await dsh.service({ url: 'https://api.example.com/', status: 429, times: 1 })

  assert.match((await dsh.callTool('forecast', { city: 'Oslo' })).text, /answered 429/)
  assert.equal((await dsh.callTool('forecast', { city: 'Oslo' })).text, '21 degrees')
})
