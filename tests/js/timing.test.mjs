import assert from 'node:assert/strict'
import { test } from 'node:test'
import { within } from '../../verify/dsh_installcheck/run/probe/timing.mjs'
import { keepAlive } from './support.mjs'

test('work gives its result or its error, unless the time is up first', async (t) => {
  keepAlive(t)
  assert.equal(await within(60_000, () => 1), 1)
  await assert.rejects(
    within(60_000, () => JSON.parse('')),
    SyntaxError,
  )
  await assert.rejects(
    within(1, () => new Promise(() => {})),
    /no answer within/,
  )
})
