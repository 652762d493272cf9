// Opens the user's stored conversations, and takes a turn in each. After a move back to an older dsh, it only opens them.
import { mkdirSync } from 'node:fs'
import { outcomeOf } from '../run/probe/errors.mjs'
import { within } from '../run/probe/timing.mjs'
import { holds, Turn } from '../run/probe/turn.mjs'

const PROMPT = 'Please go on from where we stopped before the upgrade.'
const TURN_MS = 20_000

/** @type {ProbeStep} */
export async function explore({ sessions, fresh, writers, goesBack }, probe) {
  const { host } = probe
  const stored = []
  for (const { id, cwd } of [...sessions, { id: fresh }]) {
    probe.write({ stored: [...stored, { error: 'the host exits' }] })
    // The sandbox does not show the user's project folders, and dsh needs an empty one at least.
    if (cwd) await outcomeOf(() => void mkdirSync(cwd, { recursive: true }))
    const creates = id === fresh && !goesBack
    const seen = creates ? {} : await open(probe, id)
    if (seen.error) seen.writers = await writersOfUnknownEvents(host, seen.error, writers)
    else if (!goesBack) {
      const begin = () => (creates ? host.sessions.create(id) : host.sessions.resume(id, cwd || undefined))
      seen.turn = await new Turn(probe, id, {
        prompt: PROMPT,
        reply: 'Very well.',
        calls: () => [],
        limitMs: TURN_MS,
      }).play(begin)
    }
    stored.push(seen)
  }
  return { stored }
}

function open({ host, task }, id) {
  return outcomeOf(async () => ({
    hasTurn: holds(await within(task.stallMs, () => host.sessions.history(id)), PROMPT),
  }))
}

// A host refuses a log with a type of event that it does not know, and its error quotes that type.
async function writersOfUnknownEvents(host, error, writers) {
  const { KNOWN_SESSION_EVENT_TYPES: known } = await outcomeOf(() => host.profile.import('@deepseek-ai/dsh-session'))
  const unknown = Object.keys(writers).filter((type) => error.includes(`"${type}"`) && !known?.has(type))
  return unknown.flatMap((type) => writers[type])
}
