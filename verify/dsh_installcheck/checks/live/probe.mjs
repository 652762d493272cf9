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
  const done = new AbortController()
  const changing = within(task.deadline - Date.now(), act).finally(() => done.abort())
  const { application, error, packageResult, stuck } = await Promise.race([changing, untilStuck(probe, done.signal)])
  if (stuck) return { stuck }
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

// The host waits without end for a row that never finishes loading or unloading.
/** @param {RunningProbe} probe @param {AbortSignal} done */
async function untilStuck({ tree, task }, done) {
  const fibers = tree.fibers()
  while (!done.aborted) {
    await sleep(POLL_MS)
    if (Date.now() - tree.changed < task.stallMs) continue
    const owners = tree.stillUnloading(fibers)
    const unloading = fibers.filter(({ owner }) => owners.includes(owner))
    const stuck = [...tree.busy(), ...unloading.map(({ fiber }) => fiber.entry?.options.name ?? '')]
    if (stuck.length) return { stuck: [...new Set(stuck)] }
  }
  return {}
}
