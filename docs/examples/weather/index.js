import { defineTool } from '@deepseek-ai/dsh-tools'

export const inject = ['tools']

async function forecast({ city }) {
  const response = await fetch(`https://api.example.com/v1/weather?${new URLSearchParams({ city })}`)
  if (!response.ok) throw new Error(`The weather service answered ${response.status}.`)
  return `${(await response.json()).temp} degrees`
}

export function apply(ctx) {
  ctx.tools.register(defineTool({
    name: 'forecast',
    description: 'Give the temperature in a city.',
    parameters: { city: { type: 'string', required: true } },
    output: { schema: { type: 'string' }, render: (_input, text) => [{ type: 'text', text }] },
    execute: forecast,
  }))
}
