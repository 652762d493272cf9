// Read, and never run. Each kind of use has a name that no host has, and some that every host so far has had.
import { Context, installcheckMissing, Service } from '@deepseek-ai/cordis'
import '@deepseek-ai/installcheck-missing'

export const inject = ['tools', 'sessions', 'installcheckMissing']

export function apply(ctx) {
  ctx.tools.register(Context, Service, installcheckMissing)
  ctx.sessions.get()
  ctx.tools.installcheckMissing()
  for (const event of ['session/event', 'tools/execute', 'session/installcheck-missing']) ctx.on(event, () => {})
}
