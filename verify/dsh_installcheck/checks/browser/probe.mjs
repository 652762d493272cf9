// Keeps the host running while the driver uses its page, and watches how the page's requests are served.
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { onFailedConnection } from '../../run/probe/connections.mjs'
import { outcomeOf } from '../../run/probe/errors.mjs'
import { isUntestedMistake } from '../../run/probe/fixed.mjs'
import { imitateInPage } from '../../run/probe/page_services.mjs'
import { readmeIn } from '../../run/probe/readme.mjs'
import { onServed } from '../../run/probe/requests.mjs'
import { POLL_MS, sleep, within } from '../../run/probe/timing.mjs'
import { greet, listInPage } from '../../run/probe/turn.mjs'
import { States } from './states.mjs'

const MOST_FAILURES = 50
const STOP_MS = 3000

/** @type {ProbeStep} */
export async function explore({ session, reply, files, profile }, probe) {
  const { folder } = probe
  const sessionId = probe.sessionId ?? session
  if (sessionId) await outcomeOf(() => within(probe.task.stallMs, () => openConversation(probe, sessionId)))
  const served = watchRequests(probe)
  const { touches } = probe
  // What the plugin changes as it starts, it has also changed before the cell's own second start.
  if (touches) touches.changes = 0
  const readme = probe.task.plugin ? readmeIn(join(profile, 'node_modules', probe.task.plugin)) : ''
  const states = new States(probe, sessionId, reply, readme)
  // The driver has no parser. It writes the page's frames as if the profile were the root.
  const isMistake = ({ error, stack }) =>
    isUntestedMistake(
      { error, stack: stack.replace('/node_modules/', () => `${profile}/node_modules/`) },
      probe.task.tools,
    )
  if (probe.task.services.length) imitateInPage(probe.host)
  probe.publish(files.held, (await probe.web()).address)
  for (let number = 1; !existsSync(join(folder, files.release)); await sleep(POLL_MS)) {
    const wanted = join(folder, files.wanted + number)
    if (!existsSync(wanted)) continue
    const [what, details] = JSON.parse(readFileSync(wanted, 'utf8'))
    const answer =
      what === 'throws'
        ? details.map(isMistake)
        : await outcomeOf(() => within(probe.task.stallMs, () => states.show(what, details)))
    probe.publish(files.shown + number++, JSON.stringify(answer))
  }
  const { namespaces } = await outcomeOf(() => ({ namespaces: probe.host.settingsNamespaces() }))
  return { served, namespaces }
}

/** The host is ended at once, and a plugin may write what it has saved only as it stops. @type {ProbeStep} */
export async function afterWatch({ files }, { folder, host, task }) {
  if (!readFileSync(join(folder, files.release), 'utf8')) return {}
  const own = [...host.loader.entries()].filter(({ options }) => `${options.name}/`.startsWith(`${task.plugin}/`))
  await outcomeOf(() => within(STOP_MS, () => Promise.all(own.map(({ fiber }) => fiber?.dispose()))))
  return {}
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
