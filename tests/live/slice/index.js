// Gives the model one rule, and freezes one entry at the start of each turn.
import { createUserMessage } from '@deepseek-ai/dsh-llm'

const message = (text) => createUserMessage({ content: [{ type: 'text', text }], source: { kind: 'user' } })

export const inject = ['systemPrompt', 'llm']
export function apply(ctx) {
  ctx.systemPrompt.section({ name: 'sample-slice', order: 500, text: 'Work in slices.' })
  ctx.on('agent/pre-step', async ({ turn, step }, next) => {
    const decision = await next()
    const entry = message(`<entry>Turn ${turn} began at ${Date.now()}.</entry>`)
    return step === 1 && decision.messages ? { ...decision, messages: [...decision.messages, entry] } : decision
  })
}
