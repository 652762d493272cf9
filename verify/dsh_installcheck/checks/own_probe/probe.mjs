import { pathToFileURL } from 'node:url'
import { describeError } from '../../run/probe/errors.mjs'
import { CALL_MS, within } from '../../run/probe/timing.mjs'

export async function inspect({ module, out }, probe) {
  try {
    const exported = await import(pathToFileURL(module))
    const own = exported.probe ?? exported.default
    if (typeof own !== 'function') throw new Error('the module exports no function `probe`')
    const summary = await within(Math.max(probe.task.deadline - Date.now(), CALL_MS), own(probe.tree.root, { out }))
    return { own: { summary: JSON.parse(JSON.stringify(summary ?? null)) } }
  } catch (error) {
    return { own: { error: describeError(error) } }
  }
}
