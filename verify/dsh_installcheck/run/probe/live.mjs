// This part keeps the host running, and does what a test or `open` asks. run/live.py says how they talk.
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import { describeError } from './errors.mjs'
import { agreeToAll } from './host.mjs'
import { imitateInPage } from './page_services.mjs'
import { services } from './services.cjs'
import { sleep, within } from './timing.mjs'
import { greet, listInPage, reopen, Turn } from './turn.mjs'

const LOOK_MS = 3

/** @type {ProbeStep} */
export async function explore({ name, asks, answers, isApart, profile }, probe) {
  const live = new Live(probe, profile, isApart && join(answers, `${name}.page`))
  const isOver = () => !probe.tree.alive || ['closing', `${name}.stop`].some((file) => existsSync(join(asks, file)))
  async function answer(number) {
    const file = join(answers, `${name}.${number}`)
    const outcome = await live.perform(JSON.parse(readFileSync(join(asks, `${name}.${number}`), 'utf8')))
    writeFileSync(`${file}.new`, JSON.stringify(outcome))
    renameSync(`${file}.new`, file)
  }
  imitateInPage(probe.host)
  for (let number = 1; !isOver(); await sleep(LOOK_MS))
    if (existsSync(join(asks, `${name}.${number}`))) answer(number++)
  if (live.session && probe.tree.alive) await probe.host.flush(live.session)
  return {}
}

class Live {
  session = ''
  /** @type {unknown[]} */ sent = []
  /** @type {Promise<unknown> | undefined} */ door

  /** @param {RunningProbe} probe @param {string} profile @param {string | false} socket */
  constructor(probe, profile, socket) {
    this.profile = () => profile
    this.probe = probe
    this.host = probe.host
    this.socket = socket
  }

  async perform([operation, ...given]) {
    try {
      return { value: (await within(2 * this.probe.task.stallMs, () => this[operation](...given))) ?? null }
    } catch (error) {
      return { error: describeError(error) }
    }
  }

  /** A host that came up without the plugin would make every test fail for the wrong reason. */
  async ready(session) {
    const { plugin } = this.probe.task
    const own = this.probe.report.rows.filter(({ name }) => `${name}/`.startsWith(`${plugin}/`))
    const broken = own.find(({ state }) => state !== 'active' && state !== 'disabled')
    if (broken) throw new Error(`The row ${broken.id} is ${broken.state}. ${broken.error ?? ''}`)
    if (!session) return this.reset()
    const { error } = await reopen(this.probe, session)
    if (error) throw new Error(error)
    this.session = session
    return session
  }

  async reset() {
    this.session = `session-${randomUUID()}`
    this.sent = []
    services.requests = []
    await services.imitate(this.probe.task.services)
    await this.host.sessions.create(this.session)
    return this.session
  }

  greet() {
    return greet(this.probe, this.session)
  }

  async turn({ prompt = 'Go ahead.', reply = 'Done.', calls = [], reasoning, usage, modelError, approve = true }) {
    const script = {
      ...{ prompt, reply, reasoning, calls: () => calls, agrees: true, asks: true },
      usage: usage && { input: 1, output: 1, cacheRead: 0, ...usage },
      failure: modelError && { status: 400, message: 'The scripted model refuses.', ...modelError },
    }
    const approvals = []
    const turn = new Turn(this.probe, this.session, script)
    const stop = agreeToAll(this.host, ({ toolName }) => {
      approvals.push(toolName)
      return approve
    })
    const { ended, error, calls: results } = await turn.play().finally(stop)
    const requests = turn.requests.map(({ body }) => body)
    this.sent.push(...requests)
    if (ended !== 'completed' && !modelError) throw new Error(`The turn ended as ${ended}. ${error ?? ''}`)
    const answered = results.map(({ tool, text = '', isError = true }) => ({ tool, text, isError }))
    return { ended, results: answered, approvals, requests, events: turn.events }
  }

  async callTool(tool, input) {
    const { text, isError } = await this.host.callTool(tool, input, this.host.agent(this.session))
    return { tool, text, isError }
  }

  async command(line) {
    const result = await this.host.runCommand(this.session, line)
    if (!result) throw new Error(`dsh has no command for ${line}.`)
    return { text: result.text ?? '', isError: result.kind === 'error' }
  }

  async compact() {
    const { text, isError } = await this.command('/compact')
    if (isError) throw new Error(text)
  }

  web() {
    if (!this.host.get('webServer')) throw new Error(`dsh runs in the profile ${this.profile()}, which has no page.`)
    return this.probe.web()
  }

  async request(path, sending) {
    const { status, headers, body } = await (await this.web()).request(path, sending)
    return { status, headers, body }
  }

  async setting(namespace, values) {
    await this.host.get('settings').update(namespace, values)
  }

  requests() {
    return this.sent
  }

  events() {
    return this.host.events(this.session)
  }

  /** What a test says goes before what the scenario says. */
  async service(entries) {
    for (const { url } of entries) if (!URL.canParse(url)) throw new Error(`${url} is not a whole address.`)
    await services.imitate([...entries, ...services.imitated])
  }

  serviceRequests() {
    return services.requests
  }

  /** The sandbox has a network of its own, so a socket in a shared folder leads to its web server. */
  async page() {
    const { address } = await this.web()
    await listInPage(this.host, this.session)
    const lead = (/** @type {import('node:net').Socket} */ outer) => {
      const inner = connect(Number(new URL(address).port), '127.0.0.1')
      for (const [from, to] of [
        [outer, inner],
        [inner, outer],
      ])
        from.on('error', () => to.destroy()).pipe(to)
    }
    this.door ??= this.socket ? once(createServer(lead).listen(this.socket).unref(), 'listening') : undefined
    await this.door
    return { address, isApart: Boolean(this.socket) }
  }
}
