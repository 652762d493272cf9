// Each kind of feature: how the host lists it, which inputs it gets, and how the host would call it.
// `call` gives {ok, answer}, and may add a `code`, an HTTP `status`, and the inputs to try `next`. It tells `seen` of
// the handler's value, of a throw that escapes, and of input that is read.
import { randomUUID } from 'node:crypto'
import { noteReads, onServed } from '../../run/probe/requests.mjs'
import { describeEscaped } from '../../run/probe/thrown.mjs'
import { Turn } from '../../run/probe/turn.mjs'
import { objectIn } from './answers.mjs'
import { endpointsIn } from './channels.mjs'

const ANSWER_LIMIT = 8000
const STREAM_MS = 500

/** @typedef {{probe: RunningProbe, host: RunningProbe['host'], session: string, agent: Untyped, made: Untyped, limitMs: number, signal: AbortSignal}} Scene */

// Replaces object[key] until the returned function is called. The replacement notes reads of its first argument.
function watchHandler(object, key, keys, { probe }, seen) {
  const handler = object[key]
  seen.readsInput = !Reflect.set(object, key, async (input, ...rest) => {
    const watched = noteReads(
      input instanceof Request ? input : { ...input },
      keys(input),
      probe.throws,
      () => (seen.readsInput = true),
    )
    try {
      seen.value = await handler.call(object, watched, ...rest)
      return seen.value
    } catch (error) {
      seen.escaped = describeEscaped(error)
      throw error
    }
  })
  return () => Reflect.set(object, key, handler)
}

const tool = {
  list: ({ host, agent }) => (agent ? host.toolNames(agent) : []),
  inputs: ({ host, agent, made }, name) => made.variants(host.get('tools').get(name, agent).parameters),
  /** @param {Scene & {direct?: boolean}} scene */
  async call(scene, name, input, seen) {
    const { probe, host, session, agent, limitMs } = scene
    const restore = watchHandler(host.get('tools').get(name, agent), 'execute', Object.keys, scene, seen)
    try {
      if (!scene.direct) {
        const script = { prompt: `Call ${name}.`, reply: 'Done.', calls: () => [{ tool: name, arguments: input }] }
        const { calls, ended } = await new Turn(probe, session, { ...script, agrees: true, limitMs }).play()
        const [result] = calls
        if (result?.text !== undefined && ended !== 'late')
          return { ok: !result.isError, answer: result.text, code: result.code }
        if (result) return { late: true }
        // The plugin has chosen a model of its own, so the scripted one is never asked.
        scene.direct = true
      }
      const { isError, content, error } = await host.callTool(randomUUID(), name, input, agent)
      return { ok: !isError, answer: content?.map((block) => block.text ?? '').join(''), code: error?.info?.code }
    } finally {
      restore()
    }
  },
}

const command = {
  list: ({ host, agent }) =>
    agent
      ? (host
          .get('commands')
          ?.list(agent)
          .map(({ name }) => name) ?? [])
      : [],
  inputs: () => ['', 'sample'],
  /** @param {Scene} scene */
  async call(scene, name, input, seen) {
    const { host, session, agent, signal } = scene
    const registered = host.get('commands').view?.(agent).get(name) ?? {}
    const { definition } = registered
    Reflect.set(registered, 'definition', { ...definition })
    if (definition) watchHandler(registered.definition, 'handler', () => ['rawInput'], scene, seen)
    try {
      const { kind, text } = await host.runCommand(session, `/${name} ${input}`.trim(), signal)
      return { ok: kind !== 'error', answer: text }
    } catch (error) {
      // The handler returned, so it is the host that refuses its result.
      if (error instanceof TypeError && definition && !seen.escaped)
        return { answer: error.message, code: 'INVALID_RESULT' }
      throw error
    } finally {
      Reflect.set(registered, 'definition', definition)
    }
  },
}

// Sends a request as the host's own page would. A stream may never end, so only its start is read.
async function request({ probe, signal }, method, path, body) {
  const { address, cookie } = await probe.web()
  const { origin } = new URL(address)
  const headers = {
    cookie,
    origin,
    'sec-fetch-site': 'same-origin',
    'content-type': 'application/json',
    connection: 'close',
  }
  const response = await fetch(origin + path, { method, headers, body, redirect: 'manual', signal })
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader()
  const giveUp = setTimeout(() => reader?.cancel(), STREAM_MS)
  let text = ''
  for (let part = await reader?.read(); part?.value && text.length < ANSWER_LIMIT; part = await reader?.read())
    text += part.value
  clearTimeout(giveUp)
  reader?.cancel()
  return { status: response.status, text }
}

// Calls an endpoint of a channel, as the page does.
async function rpc(scene, channel, method, payload, seen) {
  const envelope = { type: 'client-request', rpcId: randomUUID(), method, payload }
  const { status, text } = await request(scene, 'POST', `${channel}/${method}`, JSON.stringify(envelope))
  const { result } = objectIn(text) ?? {}
  if (!result) return { ok: status === 200, status, answer: text }
  seen.value = result.value
  return { ok: result.ok, answer: JSON.stringify(result.ok ? result.value : result.error) }
}

// A channel answers every request without an endpoint in these words.
const isChannel = ({ host }, path, { status, text }) =>
  status === 404 && text === 'not found' && host.get('webServer').prefixes.has(path)

const ENDPOINT = 'endpoint '

const route = {
  list: ({ host }) => host.routePaths(),
  inputs: ({ host }, path) => [...(host.fetchRoutes.get(path)?.methods ?? ['GET'])].filter((one) => one !== 'HEAD'),
  /** @param {Scene} scene */
  async call(scene, path, method, seen) {
    const { probe, host } = scene
    if (method.startsWith(ENDPOINT)) return rpc(scene, path, method.slice(ENDPOINT.length), {}, seen)
    const fetchRoute = host.fetchRoutes.get(path)
    const restore = fetchRoute && watchHandler(fetchRoute, 'fetch', () => ['url', 'headers'], scene, seen)
    const stop = onServed(probe, (served) => {
      if (served.path === path && !fetchRoute)
        Object.assign(seen, { escaped: served.escaped, readsInput: served.readsInput })
    })
    try {
      const answer = await request(scene, method, path, method === 'GET' ? undefined : '{}')
      const { status, text } = answer
      seen.readsInput ||= method !== 'GET'
      const result = { ok: status < 400, status, answer: text }
      if (method === 'GET' && status === 405) return { ...result, next: ['POST'] }
      if (!isChannel(scene, path, answer)) return result
      const endpoints = endpointsIn(probe.throws.ownFiles, probe.task.tools)
      return { ...result, noInput: true, next: endpoints.map((name) => ENDPOINT + name) }
    } finally {
      stop()
      restore?.()
    }
  },
}

function remoteMethods({ host }) {
  const declared = host.get('typert')?.local?.list() ?? []
  const marked = host.get('typertGateway')?.collectSrcClaims?.() ?? []
  return [...declared.map(({ namespace, method }) => `${namespace}/${method}`), ...marked]
}

const remote = {
  list: remoteMethods,
  inputs({ host, session, made }, endpoint) {
    const { parameters, invocation } = host.get('typertGateway').resolveDescriptor(...endpoint.split('/'), endpoint)
    const argumentFor = ({ source, name, codec }) => {
      const schema = (codec.schema ?? codec.create?.())?.toJSONSchema?.({ io: 'input', unrepresentable: 'any' })
      return source === 'lookup'
        ? session
        : schema
          ? made.from(schema, name)
          : made.exampleFor({ type: 'string' }, name) === session
            ? session
            : {}
    }
    const receiver = invocation?.wire ? [[invocation.wire, session]] : []
    return [Object.fromEntries([...receiver, ...parameters.map((one) => [one.wire, argumentFor(one)])])]
  },
  /** @param {Scene} scene */
  async call(scene, method, args, seen) {
    seen.readsInput = Object.values(args).some((value) => value !== scene.session)
    return rpc(scene, '/api', method, { args }, seen)
  },
}

/** Sends a provider's first model the request that the host would send for a greeting. @param {Scene} scene */
async function askForAReply({ host, session, signal }, provider) {
  const llm = host.get('llm')
  const [model] = await llm.listModels(provider)
  if (!model) return { answer: 'It lists no model.' }
  await llm.resolveModelInfo?.(provider, model.id, signal)
  const messages = [await host.userMessage('Hello.')]
  const options = { provider, model: model.id, system: 'Be brief.', messages, tools: [], signal }
  let answer = ''
  for await (const { type, text, reason } of llm.stream({ ...options, ...(session && { sessionId: session }) })) {
    if (type === 'text-delta') answer += text
    if (reason?.failure) return { answer: reason.failure.message, late: signal.aborted }
  }
  return answer ? { ok: true, answer } : { answer: 'Its reply has no text.' }
}

const SEARCH = 'search: '
const provider = {
  list: ({ host }) => [
    ...(host
      .get('llm')
      ?.listProviders()
      .map(({ id }) => id) ?? []),
    ...[...(host.get('web')?.searchProviders?.keys() ?? [])].map((id) => SEARCH + id),
  ],
  inputs: (_scene, name) => [name.startsWith(SEARCH) ? 'sample' : ''],
  /** @param {Scene} scene */
  async call(scene, name, query, seen) {
    const { host, signal } = scene
    seen.readsInput = false
    if (!query) return askForAReply(scene, name)
    const search = host.get('web').searchProviders.get(name.slice(SEARCH.length))
    if (search.available?.() === false) return { answer: 'It says that it is not available.' }
    return { ok: true, answer: JSON.stringify(await search.search({ query, maxResults: 3 }, signal)) }
  },
}

const skillScope = ({ agent, signal }) => ({ cwd: process.cwd(), scope: agent, signal })
const skill = {
  list: async (scene) => ((await scene.host.get('skills')?.list(skillScope(scene))) ?? []).map(({ name }) => name),
  inputs: () => [''],
  async call(scene, name, _input, seen) {
    seen.readsInput = false
    const found = await scene.host.get('skills').get(name, skillScope(scene))
    return { ok: Boolean(found), answer: found ? '' : 'It is listed, and its provider does not give it.' }
  },
}

const setting = {
  list: ({ host }) =>
    host
      .get('settings')
      ?.describe({ redactSecrets: true })
      .map(({ ns }) => ns) ?? [],
  inputs: () => [''],
  // Saving with no change runs the plugin's schema and its checks, as the settings page does.
  async call({ host }, namespace, _input, seen) {
    seen.readsInput = false
    await host.get('settings').update(namespace, {})
    return { ok: true }
  },
}

// What only reads comes first, since a made-up call may change what the others find.
export const KINDS = { skill, provider, setting, route, tool, command, remote }
