// A row that watches the host from inside. It injects nothing, so it mounts in every profile of every host.
// It reads task.json from its folder, and rewrites report.json there at each phase.
// A topic's part is a module whose `inspect(orders, probe)` gives fields for the report.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { hostPackages } from './packages.mjs'
import { POLL_MS, sleep } from './timing.mjs'
import { Tree } from './tree.mjs'
import { Web } from './web.mjs'

export const name = 'dsh-installcheck-probe'

const QUIET_MS = 200
const LINGER_MS = 3000
// dsh forces its exit five seconds after a stop was asked for.
const STOP_MS = 9000

export function apply(ctx, { folder }) {
  // Some hosts reload every row when a patch file changes.
  if (globalThis.dshInstallcheckProbe) return
  globalThis.dshInstallcheckProbe = true
  const probe = new Probe(ctx, folder)
  // Not awaited: the loader waits for apply(), and the probe waits for the loader.
  probe.run().catch((error) => {
    // A host that is giving up pulls its services away, and its own error is the one to keep.
    if (!probe.tree.alive) return
    probe.write({ error: error?.stack ?? String(error) })
    process.exit(70)
  })
}

class Probe {
  constructor(ctx, folder) {
    this.root = ctx.root
    this.folder = folder
    this.task = JSON.parse(readFileSync(join(folder, 'task.json'), 'utf8'))
    this.tree = new Tree(ctx)
    this.report = { node: process.version }
    this.write({ phase: 'mounted' })
    // An exit hook runs last, so nothing that was written over the report survives.
    process.on('exit', () => this.write({ stop: this.stopping && this.describeStop() }))
  }

  write(fields) {
    const file = join(this.folder, 'report.json')
    writeFileSync(`${file}.draft`, JSON.stringify(Object.assign(this.report, fields)))
    renameSync(`${file}.draft`, file)
  }

  async run() {
    // A profile with no server has nothing else to keep it alive while it is watched.
    const awake = setInterval(() => this.tree.alive || clearInterval(awake), 100)
    const settled = await this.settle()
    if (!this.tree.alive) return
    this.write({ phase: settled ? 'settled' : 'stalled', ...(await this.tree.snapshot()) })
    if (!settled) process.exit(75)
    // The host has already been quiet for a moment, which counts towards the window.
    const lateWindow = sleep(Math.max(0, this.task.windowMs - QUIET_MS))
    await this.inspect()
    await lateWindow
    if (this.task.hold) await this.waitForFile('release')
    const last = await this.tree.snapshot()
    if (!this.tree.alive) return
    this.stopping = { fibers: this.tree.fibers() }
    this.write({ phase: 'observed', ...last })
    if (this.task.terminal) return
    clearInterval(awake)
    await this.stop()
  }

  async settle() {
    let ready = false
    const appReady = this.root.get('appReady')
    const started = appReady ? new Promise((done) => appReady.onReady(done)) : Promise.resolve()
    started.then(() => this.tree.loader.await()).catch(() => {}).then(() => { ready = true })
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

  async inspect() {
    if (this.task.packages) this.write({ hostPackages: [...hostPackages().keys()].sort() })
    for (const { module, orders } of this.task.parts) {
      this.write(await (await import(pathToFileURL(module))).inspect(orders, this))
    }
  }

  // The host's web server, signed in to.
  web() {
    return (this.signedIn ??= this.waitForFile('address').then((address) => new Web(address).signIn()))
  }

  async waitForFile(name) {
    const file = join(this.folder, name)
    while (!existsSync(file)) await sleep(POLL_MS)
    return readFileSync(file, 'utf8')
  }

  // A requested exit only sets the exit code once everything is disposed, so a leaked handle keeps the process alive.
  async stop() {
    process.once('beforeExit', () => { this.stopping.how ??= 'natural' })
    const giveUp = Date.now() + STOP_MS
    this.root.get('appExit')(0)
    while (process.exitCode === undefined && Date.now() < giveUp) await sleep(POLL_MS)
    await sleep(LINGER_MS)
    this.stopping.how = 'lingering'
    this.stopping.resources = process.getActiveResourcesInfo()
    process.exit(0)
  }

  describeStop() {
    const { how = 'forced', resources, fibers } = this.stopping
    return { how, resources, unloading: this.tree.stillUnloading(fibers) }
  }
}
