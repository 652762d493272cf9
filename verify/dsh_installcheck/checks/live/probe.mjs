import { POLL_MS, sleep, within } from '../../run/probe/timing.mjs'
import { Turn } from '../../run/probe/turn.mjs'

/** @type {ProbeStep} */
export async function explore({ spec, name, session }, probe) {
  const manager = () => probe.host.get('pluginManager')
  // The session is older than the plugin, as a user's is.
  await probe.host.sessions.create(session)
  probe.write({ liveAdd: {} })
  const liveAdd = await change(probe, session, () => manager().installBundle(spec))
  if (liveAdd.application !== 'applied') return { liveAdd }
  probe.write({ liveAdd, liveRemove: {} })
  return { liveRemove: await change(probe, session, () => manager().removeBundle(name)) }
}

/** @param {RunningProbe} probe */
async function change(probe, session, act) {
  const { tree, task } = probe
  const { application, error, packageResult } = await within(task.deadline - Date.now(), act)
  const byInstaller = Boolean(packageResult?.exitCode || packageResult?.timedOut)
  // pnpm's output names the registry, which a bundle must not.
  const reason = String(error?.diagnostic ?? error?.code ?? '')
    .replace(/https?:\/\/\S+/g, '<registry>')
    .slice(0, 2000)
  if (application !== 'applied') return { application, byInstaller, error: reason }
  do await sleep(POLL_MS)
  while (tree.busy().length && Date.now() - tree.changed < task.stallMs)
  const { rows, nested } = await tree.snapshot()
  const turn = await new Turn(probe, session, { prompt: 'Hello again.', reply: 'Hello.', calls: () => [] }).play()
  return { application, rows, nested, turn }
}
