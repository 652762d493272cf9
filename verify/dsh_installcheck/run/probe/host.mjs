// All that differs between dsh releases, as seen from inside. Each choice is made by trying, never by version.
import { randomUUID } from 'node:crypto'
import { mkdirSync, realpathSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import * as zlib from 'node:zlib'
import { CALL_MS, sleep } from './timing.mjs'

const LAUNCHER_MS = 10_000
const EVERYWHERE = { global: true, prepend: true }

export class Host {
  constructor(ctx) {
    this.ctx = ctx
    // After 0.2.2, reading ctx.root throws.
    this.root = ctx[Symbol.for('cordis.root')] ?? ctx.root
    this.loader = this.root.get('loader')
    this.profile = ctx.fiber.entry.parent.tree
  }

  get(service) {
    return this.root.get(service)
  }

  // A service as it was provided. `get` gives a proxy that binds it to the caller.
  original(service) {
    const bound = this.get(service)
    return bound?.[Symbol.for('cordis.original')] ?? bound
  }

  agent(sessionId) {
    return this.get('agents')?.get(sessionId)
  }

  async runCommand(sessionId, line, signal = AbortSignal.timeout(CALL_MS)) {
    return (await this.get('commands')?.execute(this.agent(sessionId), line, [], signal))?.result
  }

  // Listens in every scope, ahead of all plugins. Returns the function that stops listening.
  listen(event, listener) {
    return this.ctx.on(event, listener, EVERYWHERE)
  }

  async started() {
    const appReady = this.get('appReady')
    if (appReady) await new Promise((done) => appReady.onReady(done))
    await this.loader.await()
    if (appReady || process.pkg) return
    // A launcher without appReady sets up its file watchers last. If it is stopped earlier, they are never closed.
    await Promise.race([import(pathToFileURL(realpathSync(process.argv[1])).href), sleep(LAUNCHER_MS)])
  }

  exit() {
    this.get('appExit')(0)
  }

  // After 0.2.3-alpha.2, `getAll` has replaced `schemas`. Without an agent, only the global tools are listed.
  toolNames(agent) {
    const tools = this.get('tools')
    return tools ? (tools.schemas?.(agent) ?? tools.getAll(agent)).map((tool) => tool.name).sort() : []
  }

  // From 0.1.7, the connection service has routes of its own. The web server knows them only as `/api`.
  get fetchRoutes() {
    return this.original('connection')?.fetchRoutes ?? new Map()
  }

  routePaths() {
    const server = this.get('webServer')
    return server ? [server.exact, server.prefixes, this.fetchRoutes].flatMap((table) => [...table.keys()]) : []
  }

  // After 0.2.1 the request is a batch. One request has both shapes, so that no tool is run twice.
  async callTool(name, input, agent) {
    const id = randomUUID()
    const calls = [{ type: 'tool-call', id, name, arguments: JSON.stringify(input) }]
    const answer = await this.get('tools').execute({
      callId: id,
      name,
      arguments: input,
      calls,
      agent,
      signal: AbortSignal.timeout(CALL_MS),
    })
    const { isError, content, value, error } = answer.results?.[0].result ?? answer
    const text = content?.map((block) => block.text ?? '').join('') || JSON.stringify(value) || ''
    return { text, isError: Boolean(isError), code: error?.info?.code }
  }

  // Returns the address that signs a browser in, or undefined if the web server has no port.
  webAddress() {
    const server = this.get('webServer')
    const connection = this.get('connection')
    if (!server?.port) return undefined
    const origin = `http://127.0.0.1:${server.port}`
    const entries = []
    if (connection?.authenticatedUrl) return connection.authenticatedUrl(origin)
    this.root.emit(server, 'webserver/entry-url', origin, entries)
    const entry = entries.find((candidate) => Object.values(candidate).includes('dsh web')) ?? entries[0]
    return entry?.openUrl ?? entry?.url ?? origin
  }

  // The settings page does the same. If the row fails, older hosts reject, and newer ones leave the error on its fiber.
  async setDisabled(entry, disabled) {
    await entry.update({ disabled })
    await this.loader.await()
  }

  settingsNamespaces() {
    return (this.get('settings')?.describe({ redactSecrets: true }) ?? []).map(({ ns }) => ns)
  }

  async presets() {
    return ((await this.get('agentPresets')?.list()) ?? []).map((preset) => preset.id)
  }

  provider() {
    return this.get('agentDefaultModel')?.currentSelection().provider ?? ''
  }

  // Offers create, resume, prompt, history and, with a page, fork. If the profile has a page, they go through the API that the page calls.
  get sessions() {
    const controller = this.get('sessionController')
    const proxy = this.get('apiProxy')
    return controller ? throughController(controller) : proxy ? throughProxy(proxy.sessions) : throughAgents(this)
  }

  async userMessage(text) {
    const { createUserMessage } = await this.profile.import('@deepseek-ai/dsh-llm')
    return createUserMessage({ content: textBlocks(text), source: { kind: 'user' } })
  }

  cancel(sessionId) {
    this.agent(sessionId)?.cancel({ kind: 'user' })
  }

  async flush(sessionId) {
    const sessions = this.get('sessions')
    const session = sessions.get(sessionId)
    if (session) await sessions.flush(session)
  }

  events(sessionId) {
    const session = this.get('sessions').get(sessionId)
    return session?.snapshotEvents?.() ?? session?.events
  }

  sessionFormat(sessionId) {
    return this.get('sessions').get(sessionId)?.header.version
  }

  // Calls `listener` when a plugin asks the user a question. What it returns, if anything, is the user's answer.
  // Older hosts have no event for that, so `ask` is wrapped.
  onQuestion(listener) {
    const questions = this.get('userQuestions')
    const ask = questions?.ask
    if (!ask) return () => {}
    questions.ask = function (...request) {
      return listener(...request) ?? ask.apply(this, request)
    }
    return () => delete questions.ask
  }

  // Stores a log from elsewhere as a session of this home. dsh needs the header in a separate zstd frame.
  storeSession(sessionId, lines) {
    const [first, ...rest] = lines
    const stored = JSON.parse(first)
    const header = { ...stored, id: sessionId, cwd: process.cwd() }
    // Events name their session too, and 0.2.1 refuses a log in which they name another.
    const events = rest.map((line) => line.replaceAll(JSON.stringify(stored.id), JSON.stringify(sessionId)))
    const folder = dirname(this.get('sessionPersistence').locate(header).path)
    const frames = [[JSON.stringify(header)], events].map((part) => zlib.zstdCompressSync(`${part.join('\n')}\n`))
    mkdirSync(folder, { recursive: true })
    writeFileSync(
      join(folder, `session${header.version ? `.v${header.version}` : ''}.jsonl.zstd`),
      Buffer.concat(frames),
    )
  }
}

const textBlocks = (text) => [{ type: 'text', text }]

// dsh 0.1.2 and later have a session controller.
function throughController(api) {
  return {
    create: (sessionId, agentPreset) =>
      api.create({ sessionId, cwd: process.cwd(), ...(agentPreset && { agentPreset }) }),
    async resume(sessionId) {
      const { error } = await api.resolveAgent(sessionId)
      if (error) throw error
    },
    prompt: (sessionId, text) =>
      api.prompt(
        { requestId: randomUUID(), sessionId, mode: 'queue', content: textBlocks(text) },
        new AbortController().signal,
      ),
    fork: async (sessionId) => (await api.fork({ sessionId })).sessionId,
    async history(sessionId) {
      const done = new AbortController()
      try {
        // The first frame holds what the page shows, projections included.
        for await (const frame of api.follow({ address: { kind: 'session', sessionId } }, done.signal)) return frame
      } finally {
        done.abort()
      }
    },
  }
}

// 0.1.0 wraps each request and each answer.
function throughProxy(api) {
  async function call(method, payload) {
    const { result } = await api[method]({ rpcId: randomUUID(), payload })
    if (!result.ok) throw new Error(result.error.message)
    return result.value
  }
  return {
    create: (sessionId, agentPreset) =>
      call('create', { sessionId, cwd: process.cwd(), ...(agentPreset && { agentPreset }) }),
    // Creating a session that is stored adopts it, if the working folder is the session's own.
    resume: (sessionId, cwd = process.cwd()) => call('create', { sessionId, cwd }),
    prompt: (sessionId, text) => call('prompt', { sessionId, mode: 'queue', content: textBlocks(text) }),
    fork: async (sessionId) => (await call('fork', { sessionId })).sessionId,
    history: (sessionId) => call('history', { sessionId }),
  }
}

// A profile without a page is driven in the same way as dsh's headless runner drives it.
function throughAgents(host) {
  async function options() {
    const { installModelSelection } = await host.profile.import('@deepseek-ai/dsh-agent')
    const current = host.get('agentDefaultModel').currentSelection()
    const setup = (agentCtx) => {
      installModelSelection(agentCtx, { current, assembled: undefined })
    }
    return { agentOptions: { provider: current.provider, model: current.model }, setup }
  }
  return {
    create: async (sessionId) =>
      host.get('agents').create({ sessionId, meta: { cwd: process.cwd() }, ...(await options()) }),
    resume: async (sessionId) =>
      host.get('agents').get(sessionId) ??
      host.get('agents').resume({ resumeSessionId: sessionId, ...(await options()) }),
    async prompt(sessionId, text) {
      const message = await host.userMessage(text)
      const agent = host.get('agents').get(sessionId)
      await agent.whenIdle()
      agent.followup(message)
    },
    async history(sessionId) {
      const live = host.events(sessionId)
      const persistence = host.get('sessionPersistence')
      if (live) return live
      // Handles replaced load() in 0.1.5.
      if (!persistence.open) return (await persistence.load(sessionId)).events
      const handle = await persistence.open(sessionId, 'read')
      try {
        return (await handle.read()).events
      } finally {
        await handle.close()
      }
    },
  }
}

// Acts as a user who takes the first option of each question and allows each request. Returns the function that stops.
/** @param {Host} host @param {(request: Untyped) => boolean} allows */
export function agreeToAll(host, allows = () => true) {
  const answer = ({ id, options }) => ({
    id,
    selected: options?.slice(0, 1).map(({ label }) => label) ?? [],
    ...(!options?.length && { custom: 'sample' }),
  })
  const stops = [
    host.onQuestion(async ({ questions }) => ({ answers: questions.map(answer) })),
    host.listen('approval/request', async (request) => (allows(request) ? 'allowed-once' : 'rejected')),
  ]
  return () => {
    for (const stop of stops) stop()
  }
}
