// Explores the plugin's features with made-up input, or repeats some calls. Only a sandbox without a network runs this.
import { join } from 'node:path'
import { Worker } from 'node:worker_threads'
import { describeError, outcomeOf } from '../../run/probe/errors.mjs'
import { agreeToAll } from '../../run/probe/host.mjs'
import { sleep, within } from '../../run/probe/timing.mjs'
import { wantedSettings, wantedVariables } from './dummies.mjs'
import { search } from './explorer.mjs'
import { added, listFeatures } from './find.mjs'
import { KINDS } from './kinds.mjs'
import { takenBy } from './lore.mjs'
import { Reach } from './reach.mjs'
import { makeRepository } from './repository.mjs'
import { Scene } from './scene.mjs'
import { FAILURES } from './services.mjs'
import { Surroundings } from './surroundings.mjs'

const BACKGROUND = { kind: 'background', name: 'work' }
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
export async function explore(orders, probe) {
  const workerData = { report: join(probe.folder, 'report.json'), ms: 3 * orders.limitMs }
  const watchdog = new Worker(ENDS_A_BLOCKED_HOST, { eval: true, workerData, env: {} })
  watchdog.unref()
  setInterval(() => watchdog.postMessage(0), 200).unref()
  agreeToAll(probe.host)
  const calls = new Calls(orders, probe)
  await calls.begin()
  const wants = orders.repeats ? await calls.repeat() : await calls.explore()
  const { found, error } = calls.odd
  return probe.tree.alive ? { madeUp: calls.recorded, inOddPlaces: found, oddError: error, wants } : {}
}

class Calls {
  /** @type {Untyped[]} Each call that worked, or showed something that no earlier one did. */ recorded = []
  shown = new Set()
  /** @type {Untyped[]} The calls that reached new code, worked, and used files or programs. */ withFiles = []
  /** @type {Untyped} */ odd = {}

  /** @param {RunningProbe} probe */
  constructor(orders, probe) {
    this.orders = orders
    this.probe = probe
    this.scene = new Scene(probe, orders)
    this.reach = new Reach(probe)
    this.deadline = Date.now() + orders.budgetMs
  }

  async begin() {
    const { orders, scene } = this
    makeRepository()
    if (!orders.repeats || orders.dummies) this.reach.look()
    for (const change of orders.dummies ? await this.settings() : [])
      await outcomeOf(() => within(orders.limitMs, change))
    await scene.openSession()
  }

  async features() {
    return added((await listFeatures(this.scene)).registered, this.orders.usual)
  }

  async settings() {
    const namespaces = (await this.features()).filter(([kind]) => kind === 'setting').map(([, name]) => name)
    return wantedSettings(this.probe.host, this.reach, this.orders.rows, namespaces)
  }

  async repeat() {
    for (const { kind, name, plan, service } of this.orders.repeats)
      if (this.probe.tree.alive) await this.make({ kind, name }, { input: JSON.parse(plan), service }, true)
  }

  // Returns what the plugin asks for and has not got.
  async explore() {
    const { orders, probe, reach } = this
    const features = await this.toExplore()
    const asksByItself = probe.touches?.names.machines.size
    await this.follow(search(features, orders.mostCalls))
    if (!probe.tree.alive) return undefined
    const refusals = this.recorded.filter(({ ok }) => !ok).map(({ answer }) => answer)
    const wants = { variables: wantedVariables(reach, refusals), settings: (await this.settings()).length > 0 }
    const send = async ({ kind, name, plan }, workspace) =>
      this.mayGoOn ? (await this.send({ kind, name }, { input: JSON.parse(plan), workspace })).call : {}
    // An earlier call may have left the host unable to make a session. The next start then shows that.
    if (orders.triesOddPlaces)
      this.odd = await outcomeOf(() => new Surroundings(this.scene, send).failing(this.withFiles))
    // This comes last, since some plugins do not survive a restart of their rows.
    for (const service of asksByItself && !this.isLeftOut(BACKGROUND) ? ['', ...Object.keys(FAILURES)] : [])
      if (this.mayGoOn) await this.make(BACKGROUND, { input: '', service })
    return wants
  }

  get mayGoOn() {
    return this.probe.tree.alive && Date.now() < this.deadline
  }

  isLeftOut({ kind, name }) {
    const { only, leftOut } = this.orders
    const isOther = only && ![name, `/${name}`].includes(only)
    return isOther || leftOut.some((one) => one[0] === kind && one[1] === name)
  }

  /** @param {ReturnType<typeof search>} steps */
  async follow(steps) {
    const called = new Set()
    this.reach.look()
    for (let step = steps.next(); !step.done && this.mayGoOn; ) {
      const { feature, ...job } = step.value
      const result = await this.make(feature, job, !called.has(feature))
      called.add(feature)
      if (this.probe.tree.alive) step = steps.next(result)
    }
  }

  async toExplore() {
    const { scene, orders } = this
    const features = []
    for (const [kind, name] of await this.features()) {
      if (this.isLeftOut({ kind, name })) continue
      try {
        const first = await within(orders.limitMs, () => KINDS[kind].first(scene, name))
        features.push({ kind, name, first, next: (input, result) => KINDS[kind].next(scene, name, input, result) })
      } catch (error) {
        this.recorded.push({ kind, name, finished: true, noInput: true, answer: describeError(error) })
      }
    }
    return features
  }

  async make(feature, job, inTurn = false) {
    const { call, hints, usedFiles } = await this.send(feature, job, inTurn)
    if (!call.finished) return {}
    const { isNew, clues } = this.orders.repeats ? { isNew: true, clues: [] } : this.reach.look()
    const gist = gistOf(call)
    if (isNew || !this.shown.has(gist)) this.recorded.push(call)
    // A later fault may need what this call has stored, so a new home must be able to repeat it.
    else if (call.ok || call.changes) this.recorded.push({ ...call, answer: '' })
    this.shown.add(gist)
    if (isNew && call.ok && usedFiles && !call.service) this.withFiles.push(call)
    return { ...call, ...hints, isNew, clues }
  }

  /** @returns {Promise<Untyped>} */
  async send({ kind, name }, { input: plan, service = '', workspace = '' }, inTurn = false) {
    const { scene, probe, orders } = this
    const input = scene.lore.fill(plan, scene.session)
    const given = { input: KINDS[kind].describe(input), plan: JSON.stringify(plan), takes: takenBy(plan) }
    const call = { kind, name, ...given, service, workspace, allowed: KINDS[kind].allows(scene, name, plan) }
    const counts = () => [probe.touches?.changes, probe.touches?.listings]
    const before = counts()
    probe.write({ madeUp: [...this.recorded, call] })
    const { outcome, ...hints } = await scene.call({ kind, name, input, service, inTurn })
    // A rejection that nothing handles ends the host a moment later. After an earlier such end, the wait is longer.
    await sleep(orders.again?.every((part, place) => part === [kind, name, call.plan][place]) ? 500 : 5)
    if (!probe.tree.alive) return { call }
    const [changes, lists] = counts().map((count, place) => count !== before[place])
    await scene.getReady(outcome.late)
    return { call: { ...call, ...outcome, changes, finished: true }, hints, usedFiles: changes || lists }
  }
}

const gistOf = ({ kind, name, ok, late, code, allowed, service, gives, givesAway, throws }) =>
  JSON.stringify([
    kind,
    name,
    ok,
    late,
    code,
    allowed,
    !service,
    gives,
    givesAway,
    throws.map(({ stack }) => stack.split('\n')[0]),
  ])
