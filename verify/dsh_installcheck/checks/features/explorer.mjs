// The search for inputs that reach new code. It leaves nothing to chance, and it is bounded by counts of calls.
import { FAILURES } from './services.mjs'

const MOST_PASSES = 3
// A feature's guesses end after this many calls in a row that reach nothing new.
const PATIENCE = 6
const MOST_OFFLINE_INPUTS = 2
const LAST = 9
const DESTROYS = /delete|remove|clear|reset|forget|purge|drop|close|stop|disable|uninstall/i

/**
 * @typedef {{kind: string, name: string, first: Untyped[], next: (input: Untyped, result: Untyped) => import('./inputs.mjs').Lead[]}} Feature
 * @typedef {{input: Untyped, rank: number, service?: string}} Job
 */

const keyOf = (/** @type {Job} */ { input, service }) => JSON.stringify([input, service])

// The search of one feature.
class Trail {
  /** @type {Job[]} */ jobs = []
  /** @type {Untyped[]} The first inputs, and those that reached new code. */ kept = []
  planned = new Set()
  /** @type {string[]} The keys of the jobs that were refused for a reason that was known. */ refused = []
  fruitless = 0
  offlineInputs = 0
  isOver = false

  /** @param {Feature} feature */
  constructor(feature) {
    this.feature = feature
    this.plan(feature.first.map((input) => ({ input, rank: -1 })))
  }

  /** @param {Job[]} jobs */
  plan(jobs) {
    for (const job of jobs) {
      if (!this.planned.has(keyOf(job))) this.jobs.push(job)
      this.planned.add(keyOf(job))
    }
  }

  // What removes things comes after what may need them.
  take() {
    const cost = ({ rank, input }) => rank + (DESTROYS.test(JSON.stringify(input)) ? 0.5 : 0)
    const isWorthIt = ({ rank }) => rank <= 0 || rank === LAST || this.fruitless < PATIENCE
    this.jobs = this.isOver ? [] : this.jobs.filter(isWorthIt).sort((one, other) => cost(one) - cost(other))
    return this.jobs.shift()
  }

  /** @param {Job} job */
  follow({ input, rank, service }, result) {
    // A feature that gave no answer to one input would keep the others waiting too.
    this.isOver ||= Boolean(result.late)
    this.fruitless = result.isNew ? 0 : this.fruitless + 1
    if (!(result.ok || result.isNew || service)) this.refused.push(keyOf({ input, rank }))
    if (service || !(result.isNew || rank < 0)) return
    // An input that now gets further shows that the reason may be gone.
    if (result.isNew && this.kept.includes(input)) for (const key of this.refused.splice(0)) this.planned.delete(key)
    if (!this.kept.includes(input)) this.kept.push(input)
    this.plan(this.feature.next(input, result))
    if (result.offline && this.offlineInputs++ < MOST_OFFLINE_INPUTS)
      this.plan(Object.keys(FAILURES).map((service) => ({ input, rank: LAST, service })))
  }

  // Other calls may have made what these need, or have returned its id.
  repeat() {
    this.jobs.push(...this.kept.map((input) => ({ input, rank: -1 })))
    this.fruitless = 0
  }
}

/**
 * Yields each call to make, and is given its result. Every feature gets one call, however many there are.
 * @param {Feature[]} features @param {number} mostCalls
 * @returns {Generator<Job & {feature: Feature}, void, Untyped>}
 */
export function* search(features, mostCalls) {
  const destroys = ({ name }) => Number(DESTROYS.test(name))
  const trails = features.toSorted((one, other) => destroys(one) - destroys(other)).map((one) => new Trail(one))
  let left = features.length + mostCalls
  for (let pass = 1; pass <= MOST_PASSES; pass++) {
    let hasProgressed = false
    // A pass leaves a third of the calls to those that follow.
    const reserve = pass < MOST_PASSES ? Math.floor(Math.min(left, mostCalls) / 3) : 0
    while (left > reserve && trails.some(({ jobs }) => jobs.length))
      for (const trail of trails) {
        const job = left > reserve && trail.take()
        if (!job) continue
        left--
        const result = yield { ...job, feature: trail.feature }
        hasProgressed ||= result.isNew
        trail.follow(job, result)
      }
    if (hasProgressed) for (const trail of trails) trail.repeat()
  }
}
