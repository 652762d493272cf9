// Lists the features of the running host, and sees which of the plugin's listeners are called.
import { writeFileSync } from 'node:fs'
import { describeFailure } from '../../run/probe/errors.mjs'
import { within } from '../../run/probe/timing.mjs'
import { wantedSettings, wantedVariables } from './dummies.mjs'
import { KINDS } from './kinds.mjs'
import { Reach } from './reach.mjs'

const LIST_MS = 10_000
/** @type {Record<string, boolean>} */
const listeners = {}

/** @type {ProbeStep} */
export function prepare({ rows = [], usual, signalFile }, { host }) {
  if (signalFile) signalEarly(host, usual, signalFile).catch(() => {})
  const hooks = host.root.events._hooks
  const isOwn = ({ ctx }) => rows.includes(ctx.fiber.entry?.options.name)
  const note = (event, caller) => {
    const filter = caller?.[Symbol.for('cordis.filter')]
    for (const hook of hooks[event]?.filter(isOwn) ?? [])
      listeners[event] ||= caller !== false && (hook.global || !filter || Boolean(filter.call(caller, hook.ctx)))
  }
  for (const event of Object.keys(hooks).filter((name) => !name.startsWith('internal/'))) note(event, false)
  if (rows.length)
    host.listen('internal/dispatch', (_mode, event, _args, caller) => void (listeners[event] || note(event, caller)))
  // The report is written again later, and this object is filled in until then.
  return { listeners }
}

// Most features show before a conversation has begun, and their calls can then use the whole late window.
async function signalEarly(host, usual, signalFile) {
  const found = { tool: usual.tool?.length ? host.toolNames() : [], route: KINDS.route.list({ host }) }
  if (added(found, usual).length) writeFileSync(signalFile, '')
}

/** Lists the names of each kind, and the failure of each kind that cannot be listed. */
export async function listFeatures(scene) {
  /** @type {Record<string, string[]>} */
  const registered = {}
  /** @type {Record<string, object>} */
  const unlisted = {}
  for (const [kind, { list }] of Object.entries(KINDS)) {
    try {
      if (list) registered[kind] = [...new Set(await within(LIST_MS, () => list(scene)))].sort()
    } catch (error) {
      unlisted[kind] = describeFailure(error)
    }
  }
  return { registered, unlisted }
}

export const added = (found, usual) =>
  Object.entries(found).flatMap(([kind, names]) =>
    names.filter((name) => !usual[kind]?.includes(name)).map((name) => [kind, name]),
  )

/** @type {ProbeStep} */
export async function afterTurns({ session, usual, signalFile, rows, mayAsk }, probe) {
  const { host } = probe
  if (!session) return {}
  const found = await listFeatures({ host, agent: host.agent(session) })
  const hasFeatures = Boolean(usual) && added(found.registered, usual).length > 0
  const asks = mayAsk && !hasFeatures && asksForSomething(probe, rows)
  if (hasFeatures || asks) writeFileSync(signalFile, '')
  return { ...found, asks }
}

/** @param {RunningProbe} probe @param {string[]} rows */
function asksForSomething(probe, rows) {
  const reach = new Reach(probe)
  reach.look()
  const wanted = [...Object.keys(wantedVariables(reach, [])), ...wantedSettings(probe.host, reach, rows, [])]
  return wanted.length > 0 || Boolean(probe.touches?.names.machines.size)
}
