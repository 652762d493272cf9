// Measures the memory that the host keeps, and whether that goes on growing.
import { outcomeOf } from '../../run/probe/errors.mjs'
import { sleep } from '../../run/probe/timing.mjs'
import { Turn } from '../../run/probe/turn.mjs'

const SUSPECT_MB = 48
const ROUNDS = 4
const ROUND_MS = 600

async function keptMb({ session }) {
  await new Promise((done) => session.post('HeapProfiler.collectGarbage', done))
  const { heapUsed, external } = process.memoryUsage()
  return Math.round((heapUsed + external) / 2 ** 20)
}

/** @type {ProbeStep} */
export async function explore({ usualMb, session }, probe) {
  const preloaded = globalThis.dshInstallcheckPreloaded
  if (!preloaded) return {}
  const memoryMb = await keptMb(preloaded)
  const laterMb = []
  while (usualMb && memoryMb - usualMb > SUSPECT_MB && laterMb.length < ROUNDS && probe.tree.alive) {
    const script = { prompt: 'Go on.', reply: 'Very well.', calls: () => [], limitMs: 5 * ROUND_MS }
    const open = () => laterMb.length || probe.host.sessions.create(session)
    await Promise.all([session && outcomeOf(() => new Turn(probe, session, script).play(open)), sleep(ROUND_MS)])
    laterMb.push(await keptMb(preloaded))
  }
  return { memoryMb, laterMb }
}
