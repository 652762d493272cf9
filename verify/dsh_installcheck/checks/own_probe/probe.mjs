import { pathToFileURL } from 'node:url'
import { describeError } from '../../run/probe/errors.mjs'
import { CALL_MS, within } from '../../run/probe/timing.mjs'

export const inspect = (orders, probe) => (orders.afterTurns ? {} : run(orders, probe))
export const afterTurns = (orders, probe) => (orders.afterTurns ? run(orders, probe) : {})

/** @type {ProbeStep} */
async function run({ module, out }, probe) {
  try {
    const exported = await import(pathToFileURL(module).href)
    const own = exported.probe ?? exported.default
    if (typeof own !== 'function') throw new Error('the module exports no function `probe`')
    const summary = await within(Math.max(probe.task.deadline - Date.now(), CALL_MS), () =>
      own(probe.host.root, { out, session: probe.sessionId }),
    )
    return { own: { summary: JSON.parse(JSON.stringify(summary ?? null)) } }
  } catch (error) {
    return { own: { error: describeError(error) } }
  }
}
