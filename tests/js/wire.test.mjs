import assert from 'node:assert/strict'
import { test } from 'node:test'
import { DIALECTS } from '../../verify/dsh_installcheck/run/probe/wire.mjs'
import { payloadsOf } from './support.mjs'

const ANSWER = { text: 'one\n\ntwo', calls: [], usage: { input: 3, output: 5, cacheRead: 7 } }
const CALLS = [
  { id: 'a', tool: 'count', arguments: { word: 'x' } },
  { id: 'b', tool: 'list' },
]
const completions = (changes) => DIALECTS.get('completions')({ ...ANSWER, ...changes })
const messages = (changes) => DIALECTS.get('messages')({ ...ANSWER, ...changes })

test('a completion sends reasoning, then text, then its end', () => {
  const stream = completions({ reasoning: 'hmm' })
  const [thought, text, end] = payloadsOf(stream).map(({ choices }) => choices[0])
  assert.deepEqual(
    [thought.delta.reasoning_content, text.delta.content, end.finish_reason],
    ['hmm', ANSWER.text, 'stop'],
  )
  assert.ok(stream.endsWith('\n\ndata: [DONE]\n\n'))
})

test("a completion counts cached tokens among the prompt's", () => {
  const { usage } = payloadsOf(completions()).at(-1)
  assert.deepEqual([usage.prompt_tokens, usage.total_tokens, usage.prompt_cache_miss_tokens], [10, 15, 3])
})

test('a completion with tool calls has no text', () => {
  const [{ delta }, end] = payloadsOf(completions({ calls: CALLS })).map(({ choices }) => choices[0])
  const calls = delta.tool_calls.map((call) => [call.index, call.id, call.function.name, call.function.arguments])
  assert.deepEqual(calls, [
    [0, 'a', 'count', '{"word":"x"}'],
    [1, 'b', 'list', '{}'],
  ])
  assert.deepEqual([delta.content, end.finish_reason], [undefined, 'tool_calls'])
})

test('a message names each event, and counts cached tokens apart', () => {
  const stream = messages()
  const names = [...stream.matchAll(/^event: (.*)$/gm)].map(([, name]) => name)
  const block = ['content_block_start', 'content_block_delta', 'content_block_stop']
  assert.deepEqual(names, ['message_start', ...block, 'message_delta', 'message_stop'])
  const events = payloadsOf(stream)
  assert.equal(events[2].delta.text, ANSWER.text)
  assert.deepEqual(events[4].usage, { input_tokens: 3, output_tokens: 5, cache_read_input_tokens: 7 })
})

test('a message numbers its blocks, and stops for tool calls', () => {
  const events = payloadsOf(messages({ reasoning: 'hmm', calls: CALLS }))
  const blocks = events
    .filter((event) => event.content_block)
    .map((event) => `${event.index} ${event.content_block.type}`)
  assert.deepEqual(blocks, ['0 thinking', '1 tool_use', '2 tool_use'])
  assert.equal(events.at(-2).delta.stop_reason, 'tool_use')
})
