// A row that watches the host from inside. It injects nothing, so it mounts in every profile of every host.
// It reads task.json from its folder, and rewrites report.json there at each phase.
// A topic's part is a module with functions of (orders, probe) that give fields for the report. They run in this order:
// `prepare` once the host has settled, `inspect`, `afterTurns`, `explore`, and `afterWatch` once the rows have been
// read for the last time.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { Host } from './host.mjs'
import { answerAnyModel, Model } from './model.mjs'
import { hostPackages } from './packages.mjs'
import { Ran } from './ran.mjs'
import { services } from './services.cjs'
import { Throws } from './throws.mjs'
import { POLL_MS, sleep } from './timing.mjs'
import { Tree } from './tree.mjs'
import { Web } from './web.mjs'

const QUIET_MS = 200
// dsh forces its exit five seconds after a stop was asked for.
const STOP_MS = 9000
const ABANDONED_MS = 6000
const PRINTED_ADDRESS_MS = 5000

/** @param {Untyped} ctx @param {string} folder @param {string[]} logged */
export function start(ctx, folder, logged) {
  const probe = new Probe(folder, logged)
  // Not awaited: the loader waits for apply(), and the probe waits for the loader.
  probe.run(ctx).catch((error) => {
    // A host that fails to start removes its services, which breaks the probe. The host's own error matters then.
    if (probe.tree?.alive === false) return
    probe.write({ error: error?.stack ?? String(error) })
    process.exit(70)
  })
}

/** @typedef {Probe} RunningProbe The parts get the probe after run() has set `host`, `tree` and `model`. */
class Probe {
  callCount = 0
  touches = globalThis.dshInstallcheckPreloaded?.touches
  // A specimen has a fault for each instrument, so one failure must not keep the next from being tried.
  calibrates = false
  /** @type {Host} */ host
  /** @type {Tree} */ tree
  /** @type {Model} */ model
  /** @type {string | undefined} The session of the scenario's latest turn. */ sessionId
  /** @type {{fibers: object[], how?: string, resources?: string[]}} */ stopping
  /** @type {Promise<Web> | undefined} */ signedIn

  constructor(folder, logged) {
    this.folder = folder
    this.logged = logged
    this.task = JSON.parse(readFileSync(join(folder, 'task.json'), 'utf8'))
    /** @type {Record<string, Untyped>} */
    this.report = { node: process.version, partErrors: [] }
    this.throws = new Throws(this.task.ownPackages, this.task.tools)
    this.ran = new Ran(this.task)
    this.write({ phase: 'mounted' })
    // An exit hook runs last, so this restores the report if a plugin has overwritten it.
    process.on('exit', () =>
      this.write({
        stop: this.stopping && this.describeStop(),
        mistakes: this.throws.mistakes(),
        touched: this.touches?.describe(),
        changes: this.touches?.changes,
        ...this.ran.describe(),
      }),
    )
  }

  write(fields) {
    this.publish('report.json', JSON.stringify(Object.assign(this.report, fields)))
  }

  publish(name, text) {
    const file = join(this.folder, name)
    writeFileSync(`${file}.new`, text)
    renameSync(`${file}.new`, file)
  }

  async run(ctx) {
    this.host = new Host(ctx)
    this.tree = new Tree(this.host)
    this.watchServices()
    if (this.task.modelPort) this.model = new Model(this.task.modelPort, services)
    if (this.task.answersAnyModel) answerAnyModel(this.task.modelPort)
    // A profile with no server has nothing else to keep it alive while it is watched.
    const keepAlive = setInterval(() => {
      if (this.tree.alive) return
      clearInterval(keepAlive)
      this.endIfAbandoned()
    }, 100)
    const settled = await this.settle()
    if (!this.tree.alive) return
    this.write({ phase: settled ? 'settled' : 'stalled', startMs: this.tree.workedMs, ...(await this.tree.snapshot()) })
    if (!settled) process.exit(75)
    // The host has already been quiet for a moment, which counts towards the window.
    const lateWindow = sleep(Math.max(0, this.task.windowMs - QUIET_MS))
    if (this.task.packages)
      this.write({ hostPackages: [...hostPackages().keys()].sort(), members: this.tree.members() })
    await this.runParts('prepare')
    await this.runParts('inspect')
    await this.runParts('afterTurns')
    await this.runParts('explore')
    await lateWindow
    const last = await this.tree.snapshot()
    if (!this.tree.alive) return
    this.write({ ...last, logged: this.logged, globals: Object.keys(globalThis), watched: true })
    await this.runParts('afterWatch')
    this.stopping = { fibers: this.tree.fibers() }
    this.write({ phase: 'observed' })
    if (this.task.terminal) return
    if (this.task.abrupt) process.exit(0)
    clearInterval(keepAlive)
    await this.stop()
  }

  watchServices() {
    const { host, touches } = this
    if (!(touches && this.task.plugin)) return
    for (const { name, value } of this.tree.services()) touches.watchService(name, value)
    host.listen('internal/service', (name, value) => touches.watchService(name, value))
    host.listen('session/event', () => touches.noteEvent())
  }

  // A host that gives up throws, which ends the process, unless a plugin has a handler for uncaught errors.
  endIfAbandoned() {
    const end = () => {
      if (this.stopping || this.task.terminal) return
      this.write({ abandoned: true })
      process.exit(1)
    }
    setTimeout(end, ABANDONED_MS).unref()
  }

  async settle() {
    let ready = false
    this.host
      .started()
      .catch(() => {})
      .then(() => {
        ready = true
      })
    while (this.tree.alive && Date.now() < this.task.deadline) {
      await sleep(POLL_MS)
      const quiet = Date.now() - this.tree.changed
      if (quiet < QUIET_MS) continue
      const busy = this.tree.busy()
      if (ready && !busy.length) return true
      if (quiet > this.task.stallMs && busy.some((name) => !name.startsWith('@deepseek-ai/'))) return false
    }
    return false
  }

  // If a part throws, only its own observation is lost.
  async runParts(moment) {
    for (const { module, orders } of this.task.parts) {
      try {
        const part = await import(pathToFileURL(module).href)
        if (part[moment]) this.write(await part[moment](orders, this))
      } catch (error) {
        if (!this.tree.alive) throw error
        this.report.partErrors.push(error?.stack ?? String(error))
      }
    }
  }

  // Signs in to the host's web server. It asks the host for the address first, as a plugin may keep it from printing.
  web() {
    const printed = async () => new Web(await this.waitForFile(this.task.addressFile, PRINTED_ADDRESS_MS)).signIn()
    const asked = async () => new Web(this.host.webAddress()).signIn()
    this.signedIn ??= asked().then((web) => (web.page.status === 200 ? web : printed().catch(() => web)), printed)
    return this.signedIn
  }

  async waitForFile(name, ms) {
    const file = resolve(this.folder, name)
    const giveUp = Date.now() + ms
    while (!existsSync(file) && Date.now() < giveUp) await sleep(POLL_MS)
    return readFileSync(file, 'utf8')
  }

  // A requested exit only sets the exit code once everything is disposed, so a leaked handle keeps the process alive.
  async stop() {
    process.once('beforeExit', () => {
      this.stopping.how ??= 'natural'
    })
    const giveUp = Date.now() + STOP_MS
    this.host.exit()
    while (process.exitCode === undefined && Date.now() < giveUp) await sleep(POLL_MS)
    await sleep(this.task.lingerMs)
    this.stopping.how = 'lingering'
    this.stopping.resources = process.getActiveResourcesInfo()
    process.exit(0)
  }

  describeStop() {
    const { how = 'forced', resources, fibers } = this.stopping
    return { how, resources, unloading: this.tree.stillUnloading(fibers) }
  }
}
