// Switch the plugin's rows off and on again.
import { outcomeOf } from '../../run/probe/errors.mjs'
import { POLL_MS, sleep, within } from '../../run/probe/timing.mjs'

/** @type {ProbeStep} */
export async function afterWatch(paths, probe) {
  const { host, tree } = probe
  const active = probe.report.rows
    .filter((row) => row.state === 'active' && paths.includes(row.path))
    .map((row) => row.path)
  const entries = [...host.loader.entries()].filter((entry) => active.includes(entry.id))
  if (!entries.length) return {}
  probe.write({ toggle: { finished: false } })
  const outcome = await outcomeOf(() =>
    within(probe.task.stallMs, async () => {
      for (const entry of entries.toReversed()) await host.setDisabled(entry, true)
      for (const entry of entries) await host.setDisabled(entry, false)
      do await sleep(POLL_MS)
      while (tree.busy().length)
    }),
  )
  const { rows, nested } = await tree.snapshot()
  return { toggle: { finished: true, ...outcome, rows: rows.filter((row) => active.includes(row.path)), nested } }
}
