// Each kind of feature: how the host lists it, which inputs it gets, and how the host would call it.
// `first` gives the first inputs, and `next` those that a result suggests. `allows` says whether the feature's schema
// and descriptions allow an input. `call` gives {ok, answer}, and may add a `code` and an HTTP `status`. It tells `seen`
// of the handler's value, of a throw that escapes, and of input that is read.
import { outcomeOf } from '../../run/probe/errors.mjs'
import { valuesIn } from '../../run/probe/prose.mjs'
import { sleep } from '../../run/probe/timing.mjs'
import { Turn } from '../../run/probe/turn.mjs'
import { watchHandler } from './handlers.mjs'
import { GUESSED, isAllowed, LIKELY, NAMED, variationsOf, wordsIn } from './inputs.mjs'
import { SESSION } from './lore.mjs'
import { keysRead, route, rpc, schemaOf, withKeys } from './routes.mjs'

// dsh asks for an approval only during a turn.
const NEEDS_A_TURN = /outside an open turn/
const MOST_WORDS = 3
const MOST_USES = 24
const ANSWERS_MS = 200

/** @typedef {import('./scene.mjs').Scene} Scene */

const parametersOf = ({ host, agent }, name) => host.get('tools').get(name, agent)?.parameters

async function callInTurn({ probe, session, limitMs }, name, input) {
  const script = { prompt: `Call ${name}.`, reply: 'Done.', calls: () => [{ tool: name, arguments: input }] }
  const { calls, ended } = await new Turn(probe, session, { ...script, agrees: true, limitMs }).play()
  const [result] = calls
  if (result?.text !== undefined && ended !== 'late')
    return { ok: !result.isError, answer: result.text, code: result.code }
  return result && { late: true }
}

async function callDirectly({ host, agent }, name, input) {
  const { isError, text, code } = await host.callTool(name, input, agent)
  return { ok: !isError, answer: text, code }
}

const tool = {
  list: ({ host, agent }) => (agent ? host.toolNames(agent) : []),
  first: (scene, name) => scene.made.firstInputs(parametersOf(scene, name), scene.lore.readme),
  next: (scene, name, input, result) => variationsOf(parametersOf(scene, name), input, result, scene),
  allows: (scene, name, input) => isAllowed(parametersOf(scene, name), input, scene),
  /** @param {Scene} scene */
  async call(scene, name, input, seen) {
    const restore = watchHandler(scene.host.get('tools').get(name, scene.agent), 'execute', Object.keys, scene, seen)
    try {
      const direct = scene.inTurn && !scene.hasOwnModel ? undefined : await callDirectly(scene, name, input)
      if (direct && (scene.hasOwnModel || !NEEDS_A_TURN.test(direct.answer))) return direct
      scene.turns++
      seen.escaped = undefined
      const result = await callInTurn(scene, name, input)
      // The plugin has chosen a model of its own, so the scripted one is never asked.
      scene.hasOwnModel = !result
      return result ?? (await callDirectly(scene, name, input))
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
  first: () => ['', 'sample'],
  /** @param {Scene} scene */
  next({ host, agent, lore, made }, name, input, { answer, clues }) {
    const { description, input: { hint = '' } = {} } =
      host
        .get('commands')
        .list(agent)
        .find((one) => one.name === name) ?? {}
    const filled = (use) =>
      use.replace(
        /[<[]([^<>[\]|]*)[>\]]/g,
        (_, what) => made.thingFor(what) ?? lore.placeholdersFor(what)[0] ?? 'sample',
      )
    const uses = lore
      .usesOf(name, `/${name} ${hint}`, description, answer)
      .flatMap((use) => (use.includes('|') ? valuesIn(use) : filled(use)))
    const start = input === 'sample' ? '' : input
    const after = (words) =>
      start.split(' ').length < MOST_WORDS ? words.map((word) => `${start} ${word}`.trim()) : []
    const ranked = {
      [NAMED]: start ? after(['sample', ...lore.placeholdersFor('id')]) : [...uses, ...valuesIn(hint)],
      [LIKELY]: start ? after(['1', 'sample sample']) : [...wordsIn(clues), ...valuesIn(answer)],
      [GUESSED]: after(wordsIn(clues)),
    }
    return Object.entries(ranked).flatMap(([rank, texts]) =>
      texts.slice(0, MOST_USES).map((input) => ({ rank: Number(rank), input })),
    )
  },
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

function remoteMethods({ host }) {
  const declared = host.get('typert')?.local?.list() ?? []
  const marked = host.get('typertGateway')?.collectSrcClaims?.() ?? []
  return [...declared.map(({ namespace, method }) => `${namespace}/${method}`), ...marked]
}

// A parameter without a schema gets the keys that the method reads from it.
function remoteSchema({ host, made }, endpoint) {
  const { parameters, invocation } = host.get('typertGateway').resolveDescriptor(...endpoint.split('/'), endpoint)
  const schemaFor = ({ source, name, codec }) =>
    source === 'lookup' || made.thingFor(name) === SESSION
      ? { const: SESSION }
      : ((codec.schema ?? codec.create?.())?.toJSONSchema?.({ io: 'input', unrepresentable: 'any' }) ?? {
          default: {},
          name,
        })
  const receiver = invocation?.wire ? [[invocation.wire, { const: SESSION }]] : []
  const properties = Object.fromEntries([...receiver, ...parameters.map((one) => [one.wire, schemaFor(one)])])
  return { type: 'object', properties, required: Object.keys(properties) }
}

const remote = {
  list: remoteMethods,
  first: (scene, endpoint) => scene.made.firstInputs(remoteSchema(scene, endpoint), scene.lore.readme),
  next(scene, endpoint, input, result) {
    // A call can switch its own service off.
    if (!remoteMethods(scene).includes(endpoint)) return []
    const schema = remoteSchema(scene, endpoint)
    const complete = { ...input }
    for (const [wire, { name }] of Object.entries(schema.properties).filter(([, one]) => one.name)) {
      const keys = keysRead(result.clues, new RegExp(`^${name.replace(/\W/g, '.')}$`))
      complete[wire] = keys.length ? withKeys(input[wire], keys, result.clues, scene) : input[wire]
      if (keys.length) schema.properties[wire] = schemaOf(input[wire])
    }
    return [{ rank: NAMED, input: complete }, ...variationsOf(schema, input, result, scene)]
  },
  allows: (_scene, _endpoint, input) => Object.values(input).every((value) => value === SESSION),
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
  first: (_scene, name) => [name.startsWith(SEARCH) ? 'sample' : ''],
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
  async call(scene, name, _input, seen) {
    seen.readsInput = false
    const found = await scene.host.get('skills').get(name, skillScope(scene))
    return { ok: Boolean(found), answer: found ? '' : 'It is listed, and its provider does not give it.' }
  },
}

const setting = {
  list: ({ host }) => host.settingsNamespaces(),
  // Saving with no change runs the plugin's schema and its checks, as the settings page does.
  async call({ host }, namespace, _input, seen) {
    seen.readsInput = false
    await host.get('settings').update(namespace, {})
    return { ok: true }
  },
}

// A plugin may ask a service as it starts, or when a turn ends. This is no feature, so it is never listed.
const background = {
  describe: () => 'a restart and a turn',
  /** @param {Scene} scene */
  async call(scene, _name, _input, seen) {
    const { host, rows } = scene
    seen.readsInput = false
    for (const entry of [...host.loader.entries()].filter(({ options, fiber }) => fiber && rows.includes(options.name)))
      for (const isOff of [true, false]) await outcomeOf(() => host.setDisabled(entry, isOff))
    await scene.openSession()
    await sleep(ANSWERS_MS)
    return { ok: true }
  },
}

// What only reads comes first, since a made-up call may change what the others find.
const KINDS_IN_ORDER = { skill, provider, setting, route, tool, command, remote, background }
const USUAL = {
  first: () => [''],
  next: () => [],
  allows: () => true,
  describe: (input) => (typeof input === 'string' ? input : JSON.stringify(input)),
}
/** @type {Record<string, Untyped>} */
export const KINDS = Object.fromEntries(
  Object.entries(KINDS_IN_ORDER).map(([name, kind]) => [name, { ...USUAL, ...kind }]),
)
