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
  // Only the web profile has a server.
  ctx.inject(['webServer'], (web) => {
    const handler = (_request, response) => response.end('word count is ready')
    web.effect(() => web.webServer.register({ kind: 'exact', path: '/word-count', handler }))
  })
}
