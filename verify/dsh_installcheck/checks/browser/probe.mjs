// Keeps the host running while the driver uses its page, and watches how the page's requests are served.
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Arguments } from '../../run/probe/arguments.mjs'
import { onFailedConnection } from '../../run/probe/connections.mjs'
import { outcomeOf } from '../../run/probe/errors.mjs'
import { agreeToAll } from '../../run/probe/host.mjs'
import { onServed } from '../../run/probe/requests.mjs'
import { POLL_MS, sleep, within } from '../../run/probe/timing.mjs'
import { Turn } from '../../run/probe/turn.mjs'

const CALL_MS = 5000
const MOST_FAILURES = 50

/** @type {ProbeStep} */
export async function explore({ session, reply, files }, probe) {
  const { folder, model } = probe
  const sessionId = probe.sessionId ?? session
  if (sessionId) await outcomeOf(() => within(probe.task.stallMs, () => openConversation(probe, sessionId)))
  const served = watchRequests(probe)
  const answering = () => ({ text: reply })
  if (model) model.script = answering
  probe.publish(files.held, (await probe.web()).address)
  while (!existsSync(join(folder, files.release))) {
    await sleep(POLL_MS)
    if (!existsSync(join(folder, files.wanted)) || existsSync(join(folder, files.called))) continue
    await showCalls(probe, sessionId, JSON.parse(readFileSync(join(folder, files.wanted), 'utf8')))
    model.script = answering
    probe.publish(files.called, '')
  }
  return { served }
}

// Without a workspace, the page's first screen has no message box.
async function openConversation(probe, sessionId) {
  const { host } = probe
  if (!probe.sessionId) {
    const calls = (offered) => offered.filter(({ name }) => name === 'job_list').map(({ name }) => ({ tool: name }))
    const script = { prompt: 'Hello.', reasoning: 'A greeting.', reply: 'Hello. This is **a reply**.', calls }
    await new Turn(probe, sessionId, script).play(() => host.sessions.create(sessionId))
  }
  await (await host.get('workspaceRegistry').create(process.cwd())).attachSession(sessionId)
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

// A renderer of a tool or a command is shown only once the conversation holds a call of it.
async function showCalls(probe, sessionId, names) {
  const { host } = probe
  const agent = host.agent(sessionId)
  const made = new Arguments(probe, sessionId)
  const stop = agreeToAll(host)
  const tools = names.map((name) => host.get('tools').get(name, agent)).filter(Boolean)
  const calls = tools.map(({ name, parameters }) => ({ tool: name, arguments: made.variants(parameters)[0] }))
  const script = { prompt: 'Use the tools.', reply: 'Done.', calls: () => calls, agrees: true, limitMs: 2 * CALL_MS }
  made.layOutFiles()
  if (calls.length) await new Turn(probe, sessionId, script).play()
  for (const name of names.filter((name) => host.get('commands')?.find(agent, name)))
    await outcomeOf(() => host.runCommand(sessionId, `/${name}`, AbortSignal.timeout(CALL_MS)))
  stop()
}
