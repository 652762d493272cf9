// This file is only read, never run. Each kind of reference has one name that no host has, and some that all have.
import { Context, installcheckMissing, Service } from '@deepseek-ai/cordis'
import '@deepseek-ai/installcheck-missing'

export const inject = ['tools', 'sessions', 'installcheckMissing']

export function apply(ctx) {
  ctx.tools.register(Context, Service, installcheckMissing)
  ctx.sessions.get()
  setTimeout(installcheckUndefined, process.pid)
  ctx.tools.installcheckMissing()
  for (const event of ['session/event', 'tools/execute', 'session/installcheck-missing']) ctx.on(event, () => {})
}
