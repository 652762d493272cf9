// Each kind of feature: how the host lists it, which inputs it gets, and how the host would call it.
// `call` gives {ok, answer}, and may add `code`. It tells `seen` of a throw that escapes, and of input that is read.
import { randomUUID } from 'node:crypto'
import { noteReads, onServed } from '../../run/probe/requests.mjs'
import { Turn } from '../../run/probe/turn.mjs'

const ANSWER_LIMIT = 8000
const STREAM_MS = 500

/** @typedef {{probe: RunningProbe, host: RunningProbe['host'], session: string, agent: Untyped, made: Untyped, limitMs: number, signal: AbortSignal}} Scene */

// Replaces object[key] until the returned function is called. The replacement notes reads of its first argument.
function watchHandler(object, key, keys, { probe }, seen) {
  const handler = object[key]
  seen.readsInput = !Reflect.set(object, key, async (input, ...rest) => {
    const watched = noteReads({ ...input }, keys(input), probe.throws, () => (seen.readsInput = true))
    try {
      return await handler.call(object, watched, ...rest)
    } catch (error) {
      seen.escaped = error
      throw error
    }
  })
  return () => Reflect.set(object, key, handler)
}

const tool = {
  list: ({ host, agent }) =>
    agent
      ? (host
          .get('tools')
          ?.schemas(agent)
          .map(({ name }) => name) ?? [])
      : [],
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

const route = {
  list: ({ host }) => ['exact', 'prefixes'].flatMap((table) => [...(host.get('webServer')?.[table]?.keys() ?? [])]),
  inputs: () => ['GET'],
  /** @param {Scene} scene */
  async call(scene, path, method, seen) {
    const stop = onServed(scene.probe, (served) => {
      if (served.path === path)
        Object.assign(seen, { described: served.escaped, readsInput: served.readsInput || method === 'POST' })
    })
    try {
      const { status, text } = await request(scene, method, path, method === 'POST' ? '{}' : undefined)
      return {
        ok: status < 400,
        answer: `${status} ${text}`.trim(),
        next: status === 405 && method === 'GET' && 'POST',
      }
    } finally {
      stop()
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
    const envelope = { type: 'client-request', rpcId: randomUUID(), method, payload: { args } }
    const { status, text } = await request(scene, 'POST', `/api/${method}`, JSON.stringify(envelope))
    const failure = /"result":\{"ok":false,"error":(.*)/s.exec(text)
    return { ok: status === 200 && !failure, answer: failure?.[1] ?? text }
  },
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
  async call({ host, signal }, name, query, seen) {
    seen.readsInput = false
    if (!query) {
      const models = await host.get('llm').listModels(name)
      if (models.length) await host.get('llm').resolveModelInfo?.(name, models[0].id, signal)
      return { ok: true, answer: `${models.length} models` }
    }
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
