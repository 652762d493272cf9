// A longer conversation in a session of its own: awkward turns, compaction and a fork, and a turn after the restart.
import { describeError, outcomeOf } from '../../run/probe/errors.mjs'
import { within } from '../../run/probe/timing.mjs'
import { holds, Turn } from '../../run/probe/turn.mjs'
import { PromptWatch } from './prompt_watch.mjs'

const PASTE = 'The quick brown fox jumps over the lazy dog, and then it takes a rest.\n'.repeat(120)
const TURNS = [
  { about: 'a failed tool call', prompt: 'Try a tool.', calls: [{ tool: 'installcheck_no_such_tool' }] },
  { about: 'a plain message', prompt: 'Go on.' },
  { about: 'double braces, Chinese and an emoji', prompt: 'What does {{name}} mean in a template? 请用中文回答 🙂' },
  { about: 'a long paste', prompt: `Read this.\n${PASTE}` },
  { about: 'a model that reports no usage', prompt: 'Go on.', usage: null },
]
const LAST_WORDS = 'That is all for today.'

/** @param {RunningProbe} probe @param {{about?: string, prompt: string, calls?: object[], usage?: null}} script */
async function say(probe, session, script, open = () => {}) {
  const { about, prompt, calls = [], usage } = script
  const turn = new Turn(probe, session, { prompt, usage, reply: 'Very well.', calls: () => calls })
  const seen = await turn.play(open)
  return { turn, seen: { ...seen, about, remembered: holds(turn.requests, LAST_WORDS) } }
}

/** @type {ProbeStep} */
export async function explore({ session, resumes }, probe) {
  const { host, report } = probe
  if (resumes) {
    probe.write({ resumed: { session, ended: 'crashed' } })
    const { seen } = await say(probe, session, { prompt: 'I am back.' }, () => host.sessions.resume(session))
    return { resumed: seen }
  }
  // A first turn that failed has its own finding, and one that stalled would stall again.
  if (!report.use?.turn.history || (report.use.turn.ended !== 'completed' && !probe.calibrates)) return {}
  /** @type {Record<string, Untyped>} */
  const long = { turns: [] }
  probe.write({ long })
  const prompts = new PromptWatch(host)
  for (const [number, script] of TURNS.entries()) {
    const known = probe.throws.typeErrors.size
    const { turn, seen } = await say(probe, session, script, () => number || host.sessions.create(session))
    prompts.add(turn.requests)
    long.turns.push(seen)
    // Some hosts fill in zeros.
    if (script.usage === null && turn.events.some(({ type, data }) => type === 'assistant/message' && !data.usage)) {
      probe.write({ lacksUsage: true })
      long.withoutUsage = probe.throws.unexpected(known)
    }
    if (!['completed', 'error'].includes(seen.ended)) break
  }
  long.restless = prompts.finish()
  if (long.turns.length < TURNS.length) return {}
  long.compaction = await compact(probe, session)
  long.afterCompaction = (await say(probe, session, { prompt: LAST_WORDS })).seen
  long.fork = await fork(probe, session)
  return {}
}

// The host words every failure alike, so only the throws tell why.
async function compact(probe, session) {
  const { host, task, model } = probe
  const throws = probe.throws.watch()
  let requests = 0
  model.script = () => void requests++
  const result = await within(task.stallMs, () => host.runCommand(session, '/compact')).catch((error) => ({
    kind: 'error',
    text: describeError(error),
  }))
  model.script = undefined
  throws.stop()
  return result && (result.kind === 'error' ? { error: result.text, throws: throws.all(), requests } : {})
}

async function fork(probe, session) {
  const { fork } = probe.host.sessions
  if (!fork) return undefined
  const made = await outcomeOf(async () => ({ child: await within(probe.task.stallMs, () => fork(session)) }))
  return made.child
    ? (await say(probe, made.child, { prompt: 'Take another way.' })).seen
    : { session, ended: 'error', ...made }
}
