// Keeps the host running while the driver uses its page, and watches how the page's requests are served.
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { onFailedConnection } from '../../run/probe/connections.mjs'
import { outcomeOf } from '../../run/probe/errors.mjs'
import { onServed } from '../../run/probe/requests.mjs'
import { POLL_MS, sleep, within } from '../../run/probe/timing.mjs'
import { greet, listInPage } from '../../run/probe/turn.mjs'
import { States } from './states.mjs'

const MOST_FAILURES = 50

/** @type {ProbeStep} */
export async function explore({ session, reply, files }, probe) {
  const { folder } = probe
  const sessionId = probe.sessionId ?? session
  if (sessionId) await outcomeOf(() => within(probe.task.stallMs, () => openConversation(probe, sessionId)))
  const served = watchRequests(probe)
  const states = new States(probe, sessionId, reply)
  probe.publish(files.held, (await probe.web()).address)
  for (let number = 1; !existsSync(join(folder, files.release)); await sleep(POLL_MS)) {
    const wanted = join(folder, files.wanted + number)
    if (!existsSync(wanted)) continue
    const [state, names] = JSON.parse(readFileSync(wanted, 'utf8'))
    await outcomeOf(() => within(probe.task.stallMs, () => states.show(state, names)))
    probe.publish(files.shown + number++, '')
  }
  return { served }
}

async function openConversation(probe, sessionId) {
  if (probe.sessionId) return listInPage(probe.host, sessionId)
  await probe.host.sessions.create(sessionId)
  await greet(probe, sessionId)
}

/** @param {RunningProbe} probe */
function watchRequests(probe) {
  /** @type {{routes: Record<string, string>, failures: object[]}} */
  const served = { routes: {}, failures: [] }
  let offline = false
  if (!probe.task.plugin) return served
  const throws = probe.throws.watch()
  onFailedConnection(() => (offline = true))
  onServed(probe, ({ method, path, route, status, body, escaped }) => {
    if (status === 404 || status === 405 || body.trimStart().startsWith('<')) served.routes[path] = route
    const explaining = escaped ? [escaped] : throws.explaining(body)
    if (explaining.length && served.failures.length < MOST_FAILURES)
      served.failures.push({ method, path, status, throws: explaining, offline })
  })
  return served
}
