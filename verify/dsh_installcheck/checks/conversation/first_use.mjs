// A first conversation, and a session with each new preset.
import { outcomeOf } from '../../run/probe/errors.mjs'
import { within } from '../../run/probe/timing.mjs'
import { reopen, shortDigest, Turn } from '../../run/probe/turn.mjs'

const PROMPT = 'Hello. Is anything running?'
// The host's tools that take no argument and change nothing.
const HARMLESS = ['job_list', 'get_goal', 'list_agents', 'working_directory']
const MOST_PRESETS = 20

const digestOf = (tool) => shortDigest(JSON.stringify([tool.name, tool.description]))

/** @type {ProbeStep} */
export async function afterTurns({ session, reopens, remembers, usual }, probe) {
  if (reopens) return { reopened: await reopen(probe, session, remembers && PROMPT) }
  let harmless = []
  function calls(offered) {
    const candidates = HARMLESS.flatMap((name) => offered.filter((tool) => tool.name === name))
    harmless = candidates.map(digestOf)
    // A plugin may have put a tool of its own under the host's name.
    const chosen = candidates.find((tool) => usual?.harmless.includes(digestOf(tool)) ?? true)
    return chosen ? [{ tool: chosen.name }] : []
  }
  probe.write({ use: { turn: { session, ended: 'crashed' } } })
  const script = { prompt: PROMPT, reply: 'Nothing is running.', calls }
  const turn = await new Turn(probe, session, script).play(() => probe.host.sessions.create(session))
  const format = await optional(() => probe.host.sessionFormat(session))
  const presets = await optional(() => probe.host.presets())
  const use = { turn, harmless, format, presets, tried: {} }
  const added = usual ? (presets?.filter((id) => !usual.presets.includes(id)) ?? []) : []
  for (const [number, id] of added.slice(0, MOST_PRESETS).entries()) {
    const sessionId = `${session.slice(0, -3)}${100 + number}`
    const create = async () => void (await probe.host.sessions.create(sessionId, id))
    use.tried[id] = await outcomeOf(() => within(probe.task.stallMs, create))
  }
  return { use }
}

const optional = async (read) => (await outcomeOf(async () => ({ value: await read() }))).value
