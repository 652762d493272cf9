// Calls each of the plugin's features with made-up input. Only a sandbox without a network runs this.
import { join } from 'node:path'
import { Worker } from 'node:worker_threads'
import { Arguments } from '../../run/probe/arguments.mjs'
import { onFailedConnection } from '../../run/probe/connections.mjs'
import { describeError } from '../../run/probe/errors.mjs'
import { agreeToAll } from '../../run/probe/host.mjs'
import { describeEscaped } from '../../run/probe/thrown.mjs'
import { sleep, within } from '../../run/probe/timing.mjs'
import { saysItFailed } from './answers.mjs'
import { added, listFeatures } from './find.mjs'
import { KINDS } from './kinds.mjs'

// A long session makes each turn slower.
const CALLS_IN_A_SESSION = 20
const ANSWER_LIMIT = 2000
// The report says who ended the host, since the machine kills a process in the same way.
const ENDS_A_BLOCKED_HOST = `
  const { readFileSync, writeFileSync } = require('node:fs')
  const { parentPort, workerData: { report, ms } } = require('node:worker_threads')
  const timer = setTimeout(() => {
    writeFileSync(report, JSON.stringify({ ...JSON.parse(readFileSync(report, 'utf8')), blocked: true }))
    process.kill(process.pid, 'SIGKILL')
  }, ms)
  parentPort.on('message', () => timer.refresh())`

/** @type {ProbeStep} */
export async function explore({ sessions, usual, done, again, limitMs, budgetMs }, probe) {
  const { host, tree } = probe
  const calls = []
  const deadline = Date.now() + budgetMs
  const scene = { probe, host, limitMs }
  const pending = []
  const workerData = { report: join(probe.folder, 'report.json'), ms: 3 * limitMs }
  const watchdog = new Worker(ENDS_A_BLOCKED_HOST, { eval: true, workerData })
  watchdog.unref()
  setInterval(() => watchdog.postMessage(0), 200).unref()
  agreeToAll(host)
  await openSession(scene, sessions && `${sessions}000`)
  const { registered } = await listFeatures(scene)
  for (const [kind, name] of added(registered, usual)) {
    try {
      const inputs = await within(limitMs, () => KINDS[kind].inputs(scene, name))
      pending.push(...inputs.map((input, turn) => ({ kind, name, input, turn })))
    } catch (error) {
      calls.push({ kind, name, finished: true, noInput: true, answer: describeError(error) })
    }
  }
  // Each feature gets its first input before any gets a second.
  pending.sort((one, other) => one.turn - other.turn)
  for (const { kind, name, input } of pending) {
    if (Date.now() > deadline || !tree.alive) break
    const call = { kind, name, input: typeof input === 'string' ? input : JSON.stringify(input) }
    const key = JSON.stringify([kind, name, call.input])
    // A feature that gave no answer to one input would keep the others waiting too.
    if (done.includes(key) || calls.some((one) => one.late && one.name === name)) continue
    probe.write({ madeUp: [...calls, call] })
    const { next = [], ...outcome } = await callTwiceIfItThrows(scene, kind, name, input)
    // A rejection that nothing handles ends the host a moment later. After an earlier such end, the wait is longer.
    await sleep(again === key ? 500 : 5)
    if (!tree.alive) return {}
    calls.push({ ...call, ...outcome, finished: true })
    pending.push(...next.map((input) => ({ kind, name, input, turn: 1 })))
    // A command may have begun a turn, and a call that is late is still running.
    if (outcome.late || kind === 'command' || calls.length % CALLS_IN_A_SESSION === 0)
      await openSession(scene, sessions && sessions + String(calls.length).padStart(3, '0'))
  }
  return { madeUp: calls }
}

async function openSession(scene, session) {
  const { host, probe } = scene
  if (scene.session) host.cancel(scene.session)
  if (session) await within(probe.task.stallMs, () => host.sessions.create(session))
  Object.assign(scene, { session, agent: session && host.agent(session), made: new Arguments(probe, session) })
}

async function callTwiceIfItThrows(scene, kind, name, input) {
  const first = await callOnce(scene, kind, name, input)
  if (first.late || !(first.throws.length || first.code)) return first
  const second = await callOnce(scene, kind, name, input)
  const shape = ({ answer }) => answer.replace(/[\da-f-]{8,}|\d+/g, '')
  return { ...second, confirmed: shape(first) === shape(second) }
}

async function callOnce(scene, kind, name, input) {
  /** @type {Untyped} */
  const seen = { readsInput: true, offline: false }
  const stop = onFailedConnection(() => (seen.offline = true))
  scene.made.layOutFiles()
  scene.signal = AbortSignal.timeout(scene.limitMs)
  const failed = (error) => {
    seen.escaped ??= describeEscaped(error)
    return { answer: String(error?.message ?? error), late: scene.signal.aborted }
  }
  const watch = scene.probe.throws.watch()
  const called = within(scene.limitMs + 500, () => KINDS[kind].call(scene, name, input, seen))
  const { answer = '', status, ...result } = await called.catch(failed)
  watch.stop()
  stop()
  const throws = [...(seen.escaped ? [seen.escaped] : []), ...watch.explaining(String(answer))]
  // With this status, a handler itself says that the error that it caught was no refusal.
  if (status >= 500) throws.push(...watch.all().slice(-1))
  return {
    ...result,
    ok: Boolean(result.ok) && !saysItFailed(seen.value) && !saysItFailed(answer),
    answer: [status, answer].filter(Boolean).join(' ').slice(0, ANSWER_LIMIT),
    throws,
    readsInput: seen.readsInput,
    offline: seen.offline,
  }
}
