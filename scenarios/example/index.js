import { json } from 'node:stream/consumers'
import { defineTool } from '@deepseek-ai/dsh-tools'

export const name = 'word-count'
export const inject = ['tools']

const count = (text) => text.split(/\s+/).filter(Boolean).length

export function apply(ctx) {
  ctx.provide('wordCount', { count })
  ctx.tools.register(defineTool({
    name: 'word_count',
    description: 'Count the words of a text.',
    parameters: { text: { type: 'string', required: true } },
    output: { schema: { type: 'string' }, render: (_input, value) => [{ type: 'text', text: value }] },
    execute: async ({ text }) => `${count(text)} words`,
  }))
  // The tokens that each session has used, as the host counts them.
  const tokens = new Map()
  ctx.on('session/event', (session, { type, data }) => {
    const usage = type === 'assistant/message' && data.usage
    if (usage) tokens.set(session.id, (tokens.get(session.id) ?? 0) + usage.inputTokens)
  })
  async function usageOf(request, response) {
    const { session } = await json(request)
    response.end(JSON.stringify({ tokens: { input: tokens.get(session) ?? 0 } }))
  }
  // Only the web profile has a server.
  ctx.inject(['webServer'], (web) => {
    const handler = (_request, response) => response.end('word count is ready')
    web.effect(() => web.webServer.register({ kind: 'exact', path: '/word-count', handler }))
    const usageHandler = (request, response) => usageOf(request, response).catch(() => response.writeHead(400).end())
    web.effect(() => web.webServer.register({ kind: 'exact', path: '/word-count/usage', handler: usageHandler }))
  })
}
