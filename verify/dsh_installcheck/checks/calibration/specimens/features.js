// What both specimens offer. It is packed into each.
import { mkdirSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'

export const dshHome = () => process.env.DSH_HOME ?? join(homedir(), '.dsh')

function addTool(ctx, name, execute) {
  ctx.inject(['tools'], (scope) => {
    scope.effect(() =>
      scope.tools.register({
        name,
        description: 'Give a fixed answer.',
        parameters: { type: 'object', properties: {} },
        output: { schema: { type: 'string' }, render: (_input, text) => [{ type: 'text', text }] },
        execute,
      }),
    )
  })
}

// A tool and a route that both answer `answer`, and a preset with these rows.
export function offer(ctx, answer, presetRows) {
  addTool(ctx, 'installcheck_specimen', async () => answer)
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

// A tool that does `work` with the workspace.
export function offerWork(ctx, work) {
  addTool(ctx, 'installcheck_workspace', async (_input, { agent }) => {
    work(agent.session.header.cwd)
    return 'Done.'
  })
}

// The route behind the field of the settings page. A header carries the text, so that no made-up call changes it.
export function serveSetting(ctx, { read, write }) {
  function handler({ headers }, response) {
    if (headers['x-setting']) write(headers['x-setting'])
    response.end(read())
  }
  ctx.inject(['webServer'], (scope) => {
    scope.effect(() => scope.webServer.register({ kind: 'exact', path: '/installcheck-setting', handler }))
  })
}
