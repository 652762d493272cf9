// One answer of the scripted model, as server-sent events in the two dialects that dsh speaks.
/**
 * @typedef {{id: string, tool: string, arguments?: object}} Call
 * @typedef {{input: number, output: number, cacheRead: number}} Usage
 * @typedef {{text: string, reasoning?: string, calls: Call[], usage: Usage | null}} Answer
 */

/** This dialect counts cached tokens among the prompt's. @param {Usage} usage */
const countsInChat = ({ input, output, cacheRead }) => ({
  prompt_tokens: input + cacheRead,
  completion_tokens: output,
  total_tokens: input + cacheRead + output,
  prompt_cache_hit_tokens: cacheRead,
  prompt_cache_miss_tokens: input,
})

/** @param {Answer} answer */
function chatCompletions({ text, reasoning, calls, usage }) {
  const toolCalls = calls.map((call, index) => ({
    index,
    id: call.id,
    type: 'function',
    function: { name: call.tool, arguments: JSON.stringify(call.arguments ?? {}) },
  }))
  const deltas = [
    ...(reasoning ? [{ reasoning_content: reasoning }] : []),
    calls.length ? { tool_calls: toolCalls } : { content: text },
  ]
  const chunks = [
    ...deltas.map((delta) => ({ choices: [{ index: 0, delta: { role: 'assistant', ...delta } }] })),
    {
      choices: [{ index: 0, delta: {}, finish_reason: calls.length ? 'tool_calls' : 'stop' }],
      usage: usage ? countsInChat(usage) : undefined,
    },
  ]
  return [...chunks.map((chunk) => JSON.stringify(chunk)), '[DONE]'].map((data) => `data: ${data}\n\n`).join('')
}

/** @param {Answer} answer */
function messages({ text, reasoning, calls, usage }) {
  const blocks = [
    ...(reasoning
      ? [
          [
            { type: 'thinking', thinking: '' },
            { type: 'thinking_delta', thinking: reasoning },
          ],
        ]
      : []),
    ...(calls.length
      ? []
      : [
          [
            { type: 'text', text: '' },
            { type: 'text_delta', text },
          ],
        ]),
    ...calls.map((call) => [
      { type: 'tool_use', id: call.id, name: call.tool, input: {} },
      { type: 'input_json_delta', partial_json: JSON.stringify(call.arguments ?? {}) },
    ]),
  ]
  // The host refuses a reply in this dialect that has no object for the counts.
  const counts = usage
    ? { input_tokens: usage.input, output_tokens: usage.output, cache_read_input_tokens: usage.cacheRead }
    : {}
  const events = [
    {
      type: 'message_start',
      message: { id: 'msg_1', type: 'message', role: 'assistant', model: 'scripted', content: [], usage: counts },
    },
    ...blocks.flatMap(([block, delta], index) => [
      { type: 'content_block_start', index, content_block: block },
      { type: 'content_block_delta', index, delta },
      { type: 'content_block_stop', index },
    ]),
    { type: 'message_delta', delta: { stop_reason: calls.length ? 'tool_use' : 'end_turn' }, usage: counts },
    { type: 'message_stop' },
  ]
  return events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('')
}

// The last part of a request's path selects the dialect.
export const DIALECTS = new Map([
  ['completions', chatCompletions],
  ['messages', messages],
])
