import { afterAll, beforeEach, expect, test } from 'vitest'
import { liveHost } from './dsh-installcheck.cjs'

const dsh = await liveHost()
beforeEach(() => dsh.reset())
afterAll(() => dsh.close())

test('the model is given the count', async () => {
  const { results, requests } = await dsh.turn({ calls: [{ tool: 'word_count', arguments: { text: 'one two' } }] })

  expect(results).toEqual([{ tool: 'word_count', text: '2 words', isError: false }])
  expect(JSON.stringify(requests.at(-1))).toContain('2 words')
})

test("the plugin's figure equals the host's own", async () => {
  await dsh.turn({ usage: { input: 645 } })
  await dsh.turn({ usage: { input: 12 } })

  const replies = (await dsh.events()).filter(({ type }) => type === 'assistant/message')
  const { body } = await dsh.request('/word-count/usage', { method: 'POST', send: { session: dsh.session } })

  expect(replies.map(({ data }) => data.usage.inputTokens)).toEqual([645, 12])
  expect(JSON.parse(body).tokens.input).toBe(657)
})
