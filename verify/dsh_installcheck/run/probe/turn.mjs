// One turn of the host's real agent loop, against the scripted model.
import { createHash } from 'node:crypto'
import { onFailedConnection } from './connections.mjs'
import { describeFailure, outcomeOf } from './errors.mjs'
import { POLL_MS, sleep, within } from './timing.mjs'

// A plugin may keep the agent going for as long as the model does not satisfy it.
const MOST_REQUESTS = 20
// Only a conversation holds these words, so an answer that has them gives that away.
export const USERS_WORDS = 'Juniper Lane'
const KEYS_WITH_MEANING = ['type', 'kind', 'role', 'version', 'agentPreset', 'provider', 'model']

// Yields every string in JSON data, or every value under `key` if one is given.
function* valuesIn(data, key) {
  if (data === null || typeof data !== 'object') {
    if (key === undefined && typeof data === 'string') yield data
    return
  }
  for (const [name, item] of Object.entries(data)) yield* name === key ? [item] : valuesIn(item, key)
}

export const holds = (data, text) => [...valuesIn(data)].some((found) => found.includes(text))

export const shortDigest = (text) => createHash('sha256').update(text).digest('hex').slice(0, 16)

export class Turn {
  requests = []
  events = []
  calls = []
  // This counts the requests that are not part of the turn, such as the one for a title.
  asides = 0
  unreached = new Set()
  gates = new Map()
  ending
  /** @type {(value?: unknown) => void} */ wake
  ended = new Promise((done) => (this.wake = done))

  /**
   * `script` is {prompt, reply, reasoning, usage, failure, calls, agrees, limitMs}. `calls` picks from the tools that
   * are offered. With `agrees`, the caller answers questions and approvals. With `asks`, that goes for the script's
   * own calls too, which are otherwise allowed.
   * @param {RunningProbe} probe
   */
  constructor(probe, sessionId, script) {
    this.probe = probe
    this.host = probe.host
    this.sessionId = sessionId
    this.script = script
  }

  // `open` creates or resumes the session.
  async play(open) {
    const { host, sessionId, probe } = this
    await probe.model.listening
    this.lastEventAt = Date.now()
    probe.model.script = (request) => this.answer(request)
    const stops = this.watch()
    const throws = probe.throws.watch()
    const deadline = Date.now() + (this.script.limitMs ?? Infinity)
    const begin = async () => {
      await open?.()
      await host.sessions.prompt(sessionId, this.script.prompt)
    }
    begin().catch((error) => this.end('error', describeFailure(error)))
    while (!this.ending && probe.tree.alive) {
      await Promise.race([sleep(POLL_MS), this.ended])
      if (Date.now() > deadline) this.interrupt('late')
      if (Date.now() - Math.max(this.lastEventAt, probe.tree.changed) > probe.task.stallMs) this.interrupt('stalled')
    }
    probe.model.script = undefined
    for (const stop of stops) stop()
    throws.stop()
    // The host wraps the error of a model's provider in one of its own, and keeps only the message.
    const origin = this.ending?.error && throws.explaining(this.ending.error).at(0)
    if (origin && origin.stack !== this.ending.thrown?.stack) this.ending.thrown = origin
    return {
      ...this.describe(),
      history: this.events.length && !this.script.agrees ? await this.readBack() : undefined,
    }
  }

  readBack() {
    return outcomeOf(() =>
      within(this.probe.task.stallMs, async () => {
        await this.host.flush(this.sessionId)
        await this.host.sessions.history(this.sessionId)
      }),
    )
  }

  end(ended, details) {
    this.ending ??= { ended, ...details }
    this.wake()
  }

  interrupt(ended, details) {
    if (this.ending) return
    this.end(ended, details)
    // The cancellation is put off, so that it does not run inside one of the host's own event handlers.
    setImmediate(() => outcomeOf(() => this.host.cancel(this.sessionId)))
  }

  answer(request) {
    const { reply, reasoning, usage, failure, calls } = this.script
    // The host asks for a title at any moment of the turn, and offers no tools when it does.
    if (!request.body.tools?.length) return void this.asides++
    if (this.requests.push(request) > MOST_REQUESTS) this.interrupt('endless')
    if (failure && this.requests.length <= (failure.times ?? Infinity)) return { failure }
    const due = this.called ? [] : calls(request.body.tools.map((tool) => tool.function ?? tool))
    this.called = true
    this.calls.push(...due.map((call) => ({ ...call, id: `installcheck_${this.probe.callCount++}_${Date.now()}` })))
    return { text: reply, reasoning, calls: due.length ? this.calls : [], ...(usage !== undefined && { usage }) }
  }

  watch() {
    const { host } = this
    const gate = (phase) =>
      host.listen(`tools/${phase}`, async (call, ...rest) => {
        const seen = this.gates.get(call.callId) ?? this.gates.set(call.callId, {}).get(call.callId)
        try {
          seen[phase] = 'reached'
          const decision = await rest.at(-1)()
          seen[phase] = decision?.kind
          if (decision?.kind !== 'ask' || this.script.asks || !this.calls.some(({ id }) => id === call.callId))
            return decision
          // The probe acts as a user who allows the calls that the script makes.
          seen[phase] = 'allow'
          return { kind: 'allow' }
        } catch (error) {
          seen.thrown = error
          throw error
        }
      })
    return [
      ...['pre-execute', 'execute', 'post-execute'].map(gate),
      host.listen('session/event', (session, event) => this.onEvent(session, event)),
      host.listen('agent/error', ({ agent, error }) => {
        if (agent?.id === this.sessionId) this.thrown = error
      }),
      onFailedConnection((code) => this.unreached.add(code)),
      ...(this.script.agrees ? [] : [host.onQuestion(() => this.interrupt('asks'))]),
    ]
  }

  onEvent(session, event) {
    this.lastEventAt = Date.now()
    if (session.id !== this.sessionId) return
    this.events.push(event)
    const { type, data } = event
    if (type === 'request/header') this.provider = data.header?.config?.provider
    if (type === 'approval/asked' && !this.script.agrees) this.interrupt('asks')
    // Another model cannot be reached from here, and the host would go on trying.
    if (type === 'llm/retry' && !this.requests.length)
      this.interrupt('error', { error: data.failure?.message, code: String(data.failure?.code ?? '') })
    if (type !== 'turn/end') return
    const { kind, error } = data.reason
    this.end(kind, kind === 'error' && { ...describeFailure(this.thrown ?? error), code: String(error?.code ?? '') })
  }

  describe() {
    const requestBytes = this.requests[0] && Buffer.byteLength(JSON.stringify(this.requests[0].body))
    const counts = { requestBytes, requests: this.requests.length, asides: this.asides, unreached: [...this.unreached] }
    const provider = this.provider ?? this.host.provider()
    const routed = 'provider' in this
    const calls = this.calls.map((call) => this.resultOf(call))
    return { session: this.sessionId, ended: 'stalled', ...this.ending, ...counts, provider, routed, calls }
  }

  // Text is compared here, before anything in it is redacted.
  resultOf({ id, tool, result: wanted }) {
    const event = this.events.find(({ type, data }) => type === 'tool/result' && holds(data, id))
    if (!event) return { tool }
    const text = [...valuesIn(event.data.message ?? event.data, 'text')].join('')
    const seen = this.gates.get(id) ?? {}
    const stopped = seen['pre-execute'] !== undefined && !('execute' in seen)
    return {
      tool,
      text: text.slice(0, 65536),
      isError: [...valuesIn(event.data, 'isError')].some(Boolean),
      ...(event.data.error && { code: event.data.error.code }),
      matched: text.includes(wanted ?? ''),
      refused: !seen.thrown && (stopped || seen['post-execute'] === 'block'),
      ...(seen.thrown && describeFailure(seen.thrown)),
    }
  }
}

// Reads a session from disk, as the page does when it is clicked, and makes it ready for another turn.
export function reopen(probe, sessionId, prompt) {
  return outcomeOf(() =>
    within(probe.task.stallMs, async () => {
      const history = await probe.host.sessions.history(sessionId)
      if (prompt && !holds(history, prompt)) throw new Error('its history is lost')
      await probe.host.sessions.resume(sessionId)
      return { shape: shortDigest([...new Set(shapeOf(history))].sort().join()) }
    }),
  )
}

// Yields what decides whether a host can read a history. Hosts never read back tools' schemas or projections.
function* shapeOf(data, path = '') {
  for (const [key, value] of Object.entries(data ?? {})) {
    const here = Array.isArray(data) ? path : `${path}/${key}`
    if (key === 'tools' || key === 'projections') continue
    if (value && typeof value === 'object') yield* shapeOf(value, `${here}:${value.type ?? ''}`)
    else yield `${here}=${KEYS_WITH_MEANING.includes(key) ? value : typeof value}`
  }
}

/** Gives a session a history: one turn with reasoning, a call and a reply. Where there is a page, that then lists it. */
export async function greet(probe, sessionId, more = {}) {
  const calls = (offered) => offered.filter(({ name }) => name === 'job_list').map(({ name }) => ({ tool: name }))
  const script = {
    prompt: `Hello from ${USERS_WORDS}.`,
    reasoning: 'A greeting.',
    reply: 'Hello. This is **a reply**.',
    calls,
    ...more,
  }
  await new Turn(probe, sessionId, script).play()
  await listInPage(probe.host, sessionId)
}

// Without a workspace, the page's first screen has no message box.
export async function listInPage(host, sessionId) {
  await (await host.get('workspaceRegistry')?.create(process.cwd()))?.attachSession(sessionId)
}
