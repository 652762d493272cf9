import { afterAll, expect, test } from 'vitest'
import { liveHost } from './dsh-installcheck.cjs'

const RULE = 'Work in slices.'
const dsh = await liveHost()
afterAll(() => dsh.close())

const errors = []
for (const prompt of ['One.', 'Two.', 'Three.', 'Four.']) await dsh.turn(prompt).catch((error) => errors.push(error))
// Some releases also send a copy of the session's log, which the model does not read.
const requests = (await dsh.requests()).map(({ system, messages }) => ({ system, messages }))
const entriesIn = (request) => JSON.stringify(request).match(/<entry>.*?<\/entry>/g) ?? []

test('no error', () => {
  expect(errors).toEqual([])
})

test('four turns make four requests', () => {
  expect(requests).toHaveLength(4)
})

test('the rule occurs exactly once in each request', () => {
  for (const request of requests) expect(JSON.stringify(request).split(RULE)).toHaveLength(2)
})

test('frozen entries keep their bytes', () => {
  const all = entriesIn(requests.at(-1))

  expect(all).toHaveLength(4)
  for (const request of requests) expect(entriesIn(request)).toEqual(all.slice(0, entriesIn(request).length))
})

test('the system prompt comes first', () => {
  // One protocol has a field for it, and the other a first message.
  for (const { system, messages } of requests) expect(JSON.stringify(system ?? messages[0])).toContain(RULE)
})

test('the log reloads in the same format', async () => {
  const before = await dsh.events()

  await dsh.restart()

  expect((await dsh.events()).slice(0, before.length)).toEqual(before)
})
