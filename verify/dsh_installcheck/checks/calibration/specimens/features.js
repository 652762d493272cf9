// What both specimens offer. It is packed into each.
import { mkdirSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'

export const dshHome = () => process.env.DSH_HOME ?? join(homedir(), '.dsh')

// A tool and a route that both answer `answer`, and a preset with these rows.
export function offer(ctx, answer, presetRows) {
  ctx.inject(['tools'], (scope) => {
    scope.effect(() =>
      scope.tools.register({
        name: 'installcheck_specimen',
        description: 'Give a fixed answer.',
        parameters: { type: 'object', properties: {} },
        output: { schema: { type: 'string' }, render: (_input, text) => [{ type: 'text', text }] },
        execute: async () => answer,
      }),
    )
  })
  ctx.inject(['webServer'], (scope) => {
    const handler = (_request, response) => response.end(answer)
    scope.effect(() => scope.webServer.register({ kind: 'exact', path: '/installcheck-specimen', handler }))
  })
  ctx.inject(['agentPresets'], async (scope) => {
    const id = 'installcheck-specimen'
    // Older hosts read presets from folders.
    if (scope.agentPresets.register) return scope.agentPresets.register({ id, plugins: presetRows })
    const folder = join(dshHome(), '.agent-presets', id)
    mkdirSync(folder, { recursive: true })
    writeFileSync(join(folder, 'agent.cordis.yml'), JSON.stringify(presetRows))
  })
}
