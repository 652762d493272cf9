// Routes and the endpoints of RPC channels. They have no schema, so their inputs come from the code of both halves.
import { randomUUID } from 'node:crypto'
import { onServed } from '../../run/probe/requests.mjs'
import { objectIn } from './answers.mjs'
import { watchHandler } from './handlers.mjs'
import { comparedWith, LIKELY, NAMED, variationsOf } from './inputs.mjs'
import { UNKNOWN } from './sent.mjs'
import { givenToStrangers } from './strangers.mjs'

const STREAM_MS = 500
const METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE']
const OF_THE_PATH = /path|url|route|endpoint|seg|parts|rest|sub|tail|suffix/i
const OF_THE_QUERY = /^(searchParams|URLSearchParams|query)$/
const OF_THE_BODY = /^(body|payload|(read|parse)\w*(Json|JSON|Body)\w*)$/
const MOST_PATHS = 60

// Sends a request as the host's own page would.
async function request({ probe, signal }, method, path, send) {
  const web = await probe.web()
  const headers = { origin: web.origin, 'sec-fetch-site': 'same-origin', 'content-type': 'application/json' }
  const { status, body } = await web.request(path, { method, headers, send, signal, streamMs: STREAM_MS })
  return { status, text: body }
}

// Calls an endpoint of a channel, as the page does.
export async function rpc(scene, channel, method, payload, seen) {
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

// An input is {method, below, query, body}. `below` is the rest of the path, and the method of a channel is `endpoint`.
const CHANNEL = 'endpoint'
const addressOf = ({ below = '', query }) =>
  below + (query ? `?${new URLSearchParams(JSON.parse(JSON.stringify(query)))}` : '')

/** Gives an object these keys too, each with a value of the type that the code tests for. */
export function withKeys(object, keys, clues, { made }) {
  const valueFor = (key) => made.thingFor(key) ?? comparedWith(key, clues).find(Boolean) ?? 'sample'
  return { ...object, ...Object.fromEntries(keys.map((key) => [key, object?.[key] ?? valueFor(key)])) }
}

export const keysRead = (clues, of) => [
  ...new Set(
    clues.filter(({ key, about }) => key && about.slice(0, 3).some((name) => of.test(name))).map(({ key }) => key),
  ),
]

export const schemaOf = (object = {}) => ({
  properties: Object.fromEntries(Object.keys(object).map((key) => [key, {}])),
  required: Object.keys(object),
})

// Gives the part of an address that lies below a route, or undefined if the address is not the route's.
function below(path, text, isPrefix) {
  const [address] = text.replace(new RegExp(`^${UNKNOWN}(?=/)`), '').split('?')
  if (address.length > 1 && path.endsWith(`/${address.replace(/^\//, '')}`)) return ''
  const start = path.replace(/\/$/, '')
  if (!isPrefix) return undefined
  return address.startsWith(`${start}/`) ? address.slice(path.length) : address.startsWith('/') ? address : undefined
}

function otherPaths(scene, path, input, { clues }) {
  const isPrefix = scene.host.get('webServer').prefixes.has(path)
  const compared = clues.filter(
    ({ value, about }) =>
      typeof value === 'string' &&
      /^[\w$./‹›-]{2,}$/.test(value) &&
      (value.startsWith('/') ||
        OF_THE_PATH.test(about[0] ?? '') ||
        (input.method === CHANNEL && /method|action|name|^op/.test(about[0] ?? ''))),
  )
  const paths = compared.map(({ value }) => below(path, value.startsWith('/') ? value : `/${value}`, isPrefix))
  return [...new Set(paths)].filter(Boolean).slice(0, MOST_PATHS)
}

// Lists the requests of the plugin's page that name this address, or that have a key which its handler reads.
function sentTo(scene, path, input, { clues }) {
  const isPrefix = scene.host.get('webServer').prefixes.has(path)
  const here = path + (input.below ?? '')
  const keys = keysRead(clues, OF_THE_BODY)
  return scene.sent.flatMap(({ texts, method, body }) => {
    const text = texts.find((one) => below(here, one, false) === '' || (isPrefix && one.startsWith(`${path}/`)))
    const isMeant = text ?? (!texts.length && keys.some((key) => typeof body?.[key] === 'string'))
    if (!isMeant) return []
    const query = [...new URLSearchParams(text?.split('?')[1])].map(([key, value]) => [
      key,
      value === UNKNOWN ? undefined : value,
    ])
    const complete = (object) => withKeys(object, Object.keys(object), clues, scene)
    return {
      method: input.method === CHANNEL ? CHANNEL : (method ?? (body ? 'POST' : 'GET')),
      below: (text?.startsWith(`${path}/`) ? below(path, text, true) : input.below) || undefined,
      query: query.length ? complete(Object.fromEntries(query)) : undefined,
      body: body && complete(body),
    }
  })
}

function next(scene, path, input, result) {
  const { clues, status, noInput } = result
  // Any endpoint makes a channel's handler run, and show which ones it knows.
  if (noInput) return [{ rank: -1, input: { method: CHANNEL, below: '/sample' } }]
  const compared = comparedWith('method', clues).filter((one) => METHODS.includes(one))
  const isOpen = input.method !== CHANNEL && !scene.host.fetchRoutes.has(path)
  const methods = isOpen ? [...new Set([...compared, ...(status === 405 ? ['POST'] : [])])] : []
  const wanted = (part, of) =>
    keysRead(clues, of).length ? withKeys(input[part], keysRead(clues, of), clues, scene) : input[part]
  const complete = {
    ...input,
    query: wanted('query', OF_THE_QUERY),
    body: input.method === 'GET' ? undefined : wanted('body', OF_THE_BODY),
  }
  const schema = {
    properties: { query: schemaOf(input.query), body: schemaOf(input.body) },
    required: ['query', 'body'],
  }
  const paths = otherPaths(scene, path, input, result)
  const lead = (rank) => (input) => ({
    rank,
    input: { method: input.method, below: input.below, query: input.query, body: input.body },
  })
  return [
    ...[complete, ...sentTo(scene, path, input, result)].map(lead(NAMED)),
    ...methods.map((method) => ({ method, below: input.below })).map(lead(NAMED)),
    ...paths.map((below) => ({ method: input.method, below })).map(lead(NAMED)),
    ...(input.below?.endsWith('/') ? scene.lore.placeholdersFor('id') : []).map((id) =>
      lead(LIKELY)({ ...input, below: input.below + id }),
    ),
    ...variationsOf(schema, input, result, scene).filter((one) =>
      ['query', 'body'].every((part) => typeof one.input[part] === typeof input[part]),
    ),
  ]
}

export const route = {
  list: ({ host }) => host.routePaths(),
  first: ({ host }, path) =>
    [...(host.fetchRoutes.get(path)?.methods ?? ['GET'])].filter((one) => one !== 'HEAD').map((method) => ({ method })),
  next,
  allows: (_scene, _path, { method, query }) => method === 'GET' && !query,
  describe: (input) =>
    [input.method, input.method === CHANNEL ? input.below.slice(1) : addressOf(input), JSON.stringify(input.body)]
      .filter(Boolean)
      .join(' '),
  /** @param {import('./scene.mjs').Scene} scene */
  async call(scene, path, input, seen) {
    const { probe, host } = scene
    const { method, body = {} } = input
    if (method === CHANNEL) return rpc(scene, path, input.below.slice(1), body, seen)
    const fetchRoute = host.fetchRoutes.get(path)
    const restore = fetchRoute && watchHandler(fetchRoute, 'fetch', () => ['url', 'headers'], scene, seen)
    const stop = onServed(probe, (served) => {
      if (served.route === path && !fetchRoute)
        Object.assign(seen, { escaped: served.escaped, readsInput: served.readsInput })
    })
    try {
      const address = (path + addressOf(input)).replace('//', '/')
      const sent = method === 'GET' ? undefined : JSON.stringify(body)
      const answer = await request(scene, method, address, sent)
      const { status, text } = answer
      seen.readsInput ||= method !== 'GET'
      seen.read = undefined
      return {
        ok: status < 400,
        status,
        answer: text,
        givesAway: await givenToStrangers(host.get('webServer').port, method, address, sent, text),
        ...(!input.below && isChannel(scene, path, answer) && { noInput: true }),
      }
    } finally {
      stop()
      restore?.()
    }
  },
}
