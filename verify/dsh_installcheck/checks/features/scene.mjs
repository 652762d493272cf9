// Makes one call of a feature in a session that has a history, and describes what came of it.
import { join } from 'node:path'
import { Arguments, layOutFiles } from '../../run/probe/arguments.mjs'
import { onFailedConnection } from '../../run/probe/connections.mjs'
import { outcomeOf } from '../../run/probe/errors.mjs'
import { isFixed } from '../../run/probe/fixed.mjs'
import { parseFile } from '../../run/probe/programs.mjs'
import { readmeIn } from '../../run/probe/readme.mjs'
import { describeEscaped } from '../../run/probe/thrown.mjs'
import { within } from '../../run/probe/timing.mjs'
import { greet } from '../../run/probe/turn.mjs'
import { work } from '../../run/probe/work.mjs'
import { saysItFailed } from './answers.mjs'
import { KINDS } from './kinds.mjs'
import { CWD, Lore, SESSION } from './lore.mjs'
import { requestsIn } from './sent.mjs'
import { failEveryService } from './services.mjs'

// A long session makes each turn slower.
const TURNS_IN_A_SESSION = 40
const ANSWER_LIMIT = 2000

export class Scene {
  session = ''
  sessionCount = 0
  turns = 0
  inTurn = false
  hasOwnModel = false
  /** @type {Untyped} */ agent
  /** @type {AbortSignal} */ signal
  /** @type {import('./sent.mjs').Sent[] | undefined} */ #sent

  /** @param {RunningProbe} probe */
  constructor(probe, { sessions, limitMs, folder, client, rows }) {
    this.probe = probe
    this.host = probe.host
    this.rows = rows
    this.sessions = sessions
    this.limitMs = limitMs
    this.clientFile = client && join(folder, client)
    this.made = new Arguments(probe.task.tools, SESSION, CWD)
    this.lore = new Lore(readmeIn(folder))
  }

  get sent() {
    this.#sent ??= this.clientFile ? requestsIn(parseFile(this.clientFile, this.probe.task.tools)) : []
    return this.#sent
  }

  async openSession() {
    const { host, probe } = this
    if (!this.sessions) return
    if (this.session) host.cancel(this.session)
    this.session = this.sessions + String(this.sessionCount++).padStart(3, '0')
    await within(probe.task.stallMs, () => host.sessions.create(this.session))
    await outcomeOf(() => greet(probe, this.session, { agrees: true, limitMs: this.limitMs }))
    if (this.sessionCount === 1 && Object.keys(probe.report.listeners).length)
      await outcomeOf(() => work(probe, this.session, { limitMs: this.limitMs }))
    Object.assign(this, { agent: host.agent(this.session), turns: 0 })
  }

  // A command may have begun a turn, and a call that is late is still running.
  async getReady(wasLate) {
    const isBusy = wasLate || (await outcomeOf(() => within(this.limitMs, () => this.agent?.whenIdle()))).error
    if (isBusy || this.turns >= TURNS_IN_A_SESSION) await this.openSession()
  }

  /** With `inTurn`, a tool is called by the scripted model. That is slower, and makes the session longer. */
  async call({ kind, name, input, service, inTurn }) {
    const { throws: watcher, task } = this.probe
    /** @type {Untyped} */
    const seen = { readsInput: true, offline: Boolean(service) }
    const stops = [service && (await failEveryService(service)), onFailedConnection(() => (seen.offline = true))]
    layOutFiles()
    Object.assign(this, { inTurn, signal: AbortSignal.timeout(this.limitMs) })
    const failed = (error) => {
      seen.escaped ??= describeEscaped(error)
      return { answer: String(error?.message ?? error), late: this.signal.aborted }
    }
    const watch = watcher.watch()
    const called = within(this.limitMs + 500, () => KINDS[kind].call(this, name, input, seen))
    const { answer = '', status, ...result } = await called.catch(failed)
    watch.stop()
    for (const stop of stops.reverse()) if (stop) stop()
    const throws = [...(seen.escaped ? [seen.escaped] : []), ...watch.explaining(String(answer))]
    // With this status, a handler itself says that the error that it caught was no refusal.
    if (status >= 500) throws.push(...watch.all().slice(-1))
    const ok = Boolean(result.ok) && !saysItFailed(seen.value) && !saysItFailed(answer)
    const outcome = {
      ...result,
      ok,
      answer: [status, answer].filter(Boolean).join(' ').slice(0, ANSWER_LIMIT),
      throws: throws.map((thrown) => ({ ...thrown, fixed: isFixed(thrown, task.tools) })),
      readsInput: seen.readsInput,
      offline: seen.offline,
      gives: ok && !service ? this.lore.learn(input, seen.value, String(answer)) : [],
    }
    return { outcome, status, read: seen.read }
  }
}
