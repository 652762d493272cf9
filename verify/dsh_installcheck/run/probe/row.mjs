// The probe's row. It imports no other file at first, so that it hears what the rows beside it log as they start.
import { format } from 'node:util'

export const name = 'dsh-installcheck-probe'

const MOST_LINES = 200

export async function apply(ctx, { folder }) {
  // Some hosts reload every row when a patch file changes.
  if (globalThis.dshInstallcheckProbe) return
  globalThis.dshInstallcheckProbe = true
  const logged = collectLog(ctx.logger)
  const { start } = await import('./probe.mjs')
  start(ctx, folder, logged)
}

// The host keeps no message below `info`, and prints none.
function collectLog(logger) {
  const lines = []
  const add = ({ args }) => {
    const line = format(...args).slice(0, 2000)
    if (lines.length < MOST_LINES && !lines.includes(line)) lines.push(line)
  }
  logger.buffer?.forEach(add)
  logger.exporter?.({ levels: { default: 2 }, export: add })
  return lines
}
