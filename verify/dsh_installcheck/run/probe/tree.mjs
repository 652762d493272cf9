// The loader's rows and fibers, as plain data.
import { performance } from 'node:perf_hooks'
import { describeError, describeFailure } from './errors.mjs'

const STATES = ['pending', 'loading', 'active', 'failed', 'disposed', 'unloading']
const [PENDING, LOADING, ACTIVE, FAILED, DISPOSED, UNLOADING] = STATES.keys()

const missingServices = (fiber) => Object.keys(fiber.inject).filter((service) => fiber.ctx.get(service) === undefined)

export class Tree {
  changed = 0
  workedMs = 0

  /** @param {import('./host.mjs').Host} host */
  constructor(host) {
    this.host = host
    this.root = host.root
    this.loader = host.loader
    this.noteChange()
    host.listen('internal/status', () => this.noteChange())
  }

  noteChange() {
    const { user, system } = process.cpuUsage()
    this.changed = Date.now()
    // The clock would also count the time in which other processes have the cores.
    this.workedMs = Math.round((user + system) / 1000 + performance.eventLoopUtilization().idle)
  }

  // Hosts up to 0.1.5 dispose of the whole tree when one row fails.
  get alive() {
    return this.root.get('loader') !== undefined
  }

  fibers() {
    const all = [...this.root.registry.values()].flatMap((runtime) => [...runtime.fibers])
    return all.map((fiber) => ({ fiber, owner: fiber.entry?.id ?? '', nested: fiber.entry?.fiber?.uid !== fiber.uid }))
  }

  // The module names of what is still starting. The host's own background fibers are not waited for.
  busy() {
    const rows = [...this.loader.entries()].filter((entry) => entry._initTask || entry.fiber?.state === LOADING)
    const nested = this.fibers().filter(({ fiber, nested }) => nested && fiber.state === LOADING)
    const outsiders = nested
      .map(({ fiber }) => fiber.entry)
      .filter((entry) => !entry?.options.name.startsWith('@deepseek-ai/'))
    return [...rows, ...outsiders]
      .map((entry) => entry?.options.name ?? 'cordis:')
      .filter((name) => !name.startsWith('cordis:'))
  }

  stillUnloading(fibers) {
    return [...new Set(fibers.filter(({ fiber }) => fiber.state === UNLOADING).map(({ owner }) => owner))]
  }

  services() {
    const store = this.root.reflect.store
    return Reflect.ownKeys(store).map((key) => store[key])
  }

  // Lists the members of each service, including the inherited ones.
  members() {
    const namesOf = (value) =>
      value && value !== Object.prototype && value !== Function.prototype
        ? [...Object.getOwnPropertyNames(value), ...namesOf(Object.getPrototypeOf(value))]
        : []
    const objects = this.services().filter(({ value }) => Object(value) === value)
    return Object.fromEntries(objects.map(({ name, value }) => [name, [...new Set(namesOf(value))].sort()]))
  }

  // One malformed schema keeps the host from listing any tool.
  tools() {
    try {
      return { tools: this.host.toolNames(), toolsError: '' }
    } catch (error) {
      return { tools: [], toolsError: describeError(error) }
    }
  }

  async snapshot() {
    return {
      nested: this.fibers()
        .filter(({ fiber, nested }) => nested && fiber.state !== ACTIVE)
        .map(({ fiber, owner }) => ({ owner, ...describeFiber(fiber) })),
      services: Object.fromEntries(this.services().map((service) => [service.name, service.fiber?.entry?.id ?? ''])),
      ...this.tools(),
      rows: await Promise.all([...this.loader.entries()].map(describeRow)),
    }
  }
}

function describeFiber(fiber) {
  const state = STATES[fiber.state] ?? `state ${fiber.state}`
  if (fiber.state === PENDING) return { state, missing: missingServices(fiber) }
  // After 0.2.2, a fiber that failed and was then disposed of reads as disposed.
  const failed = fiber.state === FAILED || (fiber.state === DISPOSED && fiber._error)
  return failed ? { state: 'failed', ...describeFailure(fiber._error) } : { state }
}

async function describeRow(entry) {
  const { id, name, group } = entry.options
  const row = { id: String(id), name: String(name), path: entry.id, group: group ? true : undefined }
  try {
    if (entry.disabled) return { ...row, state: 'disabled' }
    if (entry.fiber) return { ...row, ...describeFiber(entry.fiber) }
    if (entry._initTask) return { ...row, state: 'loading' }
    // The loader keeps no record of a failed import, but Node remembers it and throws the same error again.
    await entry.parent.tree.import(name)
    return { ...row, state: 'failed', error: 'the module loads, but the host did not accept it as a plugin' }
  } catch (error) {
    return { ...row, state: 'failed', ...describeFailure(error) }
  }
}
