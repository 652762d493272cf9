// A first conversation, and a session with each new preset.
import { createHash } from 'node:crypto'
import { outcomeOf } from '../../run/probe/errors.mjs'
import { within } from '../../run/probe/timing.mjs'
import { reopen, Turn } from '../../run/probe/turn.mjs'

const PROMPT = 'Hello. Is anything running?'
// The host's tools that take no argument and change nothing.
const HARMLESS = ['job_list', 'get_goal', 'list_agents', 'working_directory']
const MOST_PRESETS = 20

const digestOf = (tool) =>
  createHash('sha256')
    .update(JSON.stringify([tool.name, tool.description]))
    .digest('hex')
    .slice(0, 16)

export async function afterTurns({ session, reopens, remembers, usual }, probe) {
  if (reopens) return { reopened: await reopen(probe, session, remembers && PROMPT) }
  let harmless = []
  function calls(offered) {
    const candidates = HARMLESS.flatMap((name) => offered.filter((tool) => tool.name === name))
    harmless = candidates.map(digestOf)
    // A plugin may have put a tool of its own under the host's name.
    return candidates
      .filter((tool) => usual?.harmless.includes(digestOf(tool)) ?? true)
      .slice(0, 1)
      .map(({ name }) => ({ tool: name }))
  }
  probe.write({ use: { turn: { session, ended: 'crashed' } } })
  const turn = await new Turn(probe, session, { prompt: PROMPT, reply: 'Nothing is running.', calls }).play(() =>
    probe.host.sessions.create(session),
  )
  const use = {
    turn,
    harmless,
    format: await optional(() => probe.host.sessionFormat(session)),
    presets: await optional(() => probe.host.presets()),
    tried: {},
  }
  const added = usual ? (use.presets?.filter((id) => !usual.presets.includes(id)) ?? []) : []
  for (const [number, id] of added.slice(0, MOST_PRESETS).entries()) {
    const sessionId = `${session.slice(0, -3)}${100 + number}`
    use.tried[id] = await outcomeOf(() =>
      within(probe.task.stallMs, async () => {
        await probe.host.sessions.create(sessionId, id)
      }),
    )
  }
  return { use }
}

const optional = async (read) => (await outcomeOf(async () => ({ value: await read() }))).value
