// Calls each of the plugin's features with made-up input. Only a sandbox without a network runs this.
import { Worker } from 'node:worker_threads'
import { Arguments } from '../../run/probe/arguments.mjs'
import { onFailedConnection } from '../../run/probe/connections.mjs'
import { agreeToAll } from '../../run/probe/host.mjs'
import { describeThrow } from '../../run/probe/throws.mjs'
import { sleep, within } from '../../run/probe/timing.mjs'
import { added, listFeatures } from './find.mjs'
import { KINDS } from './kinds.mjs'

// A long session makes each turn slower.
const CALLS_IN_A_SESSION = 20
// An answer that looks like a caught mistake is looked at again. Only the throw itself decides.
const LOOKS_WRONG = /is not (a function|defined|iterable|a constructor)|Cannot (read|set|access|destructure)/
const ENDS_A_BLOCKED_HOST = `
  const { parentPort, workerData } = require('node:worker_threads')
  const timer = setTimeout(() => process.kill(process.pid, 'SIGKILL'), workerData)
  parentPort.on('message', () => timer.refresh())`

/** @type {ProbeStep} */
export async function explore({ sessions, usual, done, again, limitMs, budgetMs }, probe) {
  const { host, tree } = probe
  const calls = []
  const deadline = Date.now() + budgetMs
  const scene = { probe, host, limitMs }
  const pending = []
  const watchdog = new Worker(ENDS_A_BLOCKED_HOST, { eval: true, workerData: 3 * limitMs })
  watchdog.unref()
  setInterval(() => watchdog.postMessage(0), 200).unref()
  agreeToAll(host)
  await openSession(scene, sessions && `${sessions}000`)
  for (const [kind, name] of added(await listFeatures(scene), usual)) {
    const inputs = await within(limitMs, () => KINDS[kind].inputs(scene, name)).catch(() => [])
    pending.push(...inputs.map((input, turn) => ({ kind, name, input, turn })))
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
    const { next, ...outcome } = await callTwiceIfItFails(scene, kind, name, input)
    // A rejection that nothing handles ends the host a moment later. After an earlier such end, the wait is longer.
    await sleep(again === key ? 500 : 5)
    if (!tree.alive) return {}
    calls.push({ ...call, ...outcome, finished: true })
    if (next) pending.push({ kind, name, input: next, turn: 1 })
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

async function callTwiceIfItFails(scene, kind, name, input) {
  const first = await callOnce(scene, kind, name, input)
  if (first.late || first.next || (first.ok && !LOOKS_WRONG.test(first.answer)))
    return { ...first, answer: first.answer.slice(0, 300) }
  scene.probe.throws.start()
  const second = await callOnce(scene, kind, name, input)
  const shape = ({ answer }) => answer.replace(/[\da-f-]{8,}|\d+/g, '')
  const throws = [...second.throws, ...scene.probe.throws.quotedIn(second.answer)]
  // A handler may catch its mistake, and answer 500 in words of its own.
  if (kind === 'route' && second.answer.startsWith('5')) throws.push(...scene.probe.throws.all().slice(-1))
  return { ...second, answer: second.answer.slice(0, 300), throws, confirmed: shape(first) === shape(second) }
}

async function callOnce(scene, kind, name, input) {
  /** @type {Untyped} */
  const seen = { readsInput: true, offline: false }
  const stop = onFailedConnection(() => (seen.offline = true))
  scene.made.layOutFiles()
  scene.signal = AbortSignal.timeout(scene.limitMs)
  const failed = (error) => {
    seen.escaped ??= error
    return { answer: String(error?.message ?? error), late: scene.signal.aborted }
  }
  const result = await within(scene.limitMs + 500, () => KINDS[kind].call(scene, name, input, seen)).catch(failed)
  stop()
  const {
    escaped,
    described = escaped && describeThrow(String(escaped.stack ?? escaped), true),
    readsInput,
    offline,
  } = seen
  return { ...result, answer: result.answer ?? '', throws: described ? [described] : [], readsInput, offline }
}
