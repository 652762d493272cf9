import { isDeepStrictEqual } from 'node:util'
import { describeError } from '../../run/probe/errors.mjs'
import { CALL_MS, within } from '../../run/probe/timing.mjs'

/** @type {ProbeStep} */
export const inspect = (orders, probe) => check(orders.before, probe)

/** @type {ProbeStep} */
export async function afterTurns(orders, probe) {
  const { sessionId } = probe
  // A turn that could not be played has its own finding.
  if (!sessionId) return {}
  const withSession = (_key, value) => (typeof value === 'string' ? value.replaceAll('{session}', sessionId) : value)
  return { afterTurns: await check(JSON.parse(JSON.stringify(orders.after), withSession), probe) }
}

async function check({ calls, routes }, probe) {
  /** @type {{calls: object[], routes: object[]}} */
  const found = { calls: [], routes: [] }
  for (const call of calls) found.calls.push(await callTool(call, probe))
  for (const route of routes) found.routes.push(await request(route, await probe.web()))
  return found
}

// Text is compared here, before anything in it is redacted.
async function callTool({ tool, arguments: input = {}, result = '' }, { host }) {
  const failed = (error) => ({ text: describeError(error), isError: true })
  const { text, isError } = await within(CALL_MS, () => host.callTool(tool, input)).catch(failed)
  return { text: text.slice(0, 65536), isError, matched: text.includes(result) }
}

async function request({ path, body: expected, json = {}, 'signed-in': signedIn, ...sending }, web) {
  try {
    const { status, body } = await web.request(path, { ...sending, signedIn })
    const fallback = body === web.page.body && !/^\/(index\.html)?(\?|$)/.test(path)
    const matched = body.includes(expected ?? '')
    return { status, fallback, matched, excerpt: body.slice(0, 300), differing: differing(body, json) }
  } catch (error) {
    return { excerpt: describeError(error) }
  }
}

// Lists each JSON field that is not as expected, with the wanted value and the value found.
function differing(body, expected) {
  let data
  try {
    data = JSON.parse(body)
  } catch {}
  return [...leaves(expected)].flatMap(([path, wanted]) => {
    const found = lookUp(data, path)
    if (isDeepStrictEqual(wanted, found)) return []
    return { field: path.join('.'), wanted: JSON.stringify(wanted), found: JSON.stringify(found)?.slice(0, 300) }
  })
}

// TOML reads tokens.system = 1 as nested tables, and "tokens.system" = 1 as one key. Both mean the same here.
function* leaves(table, path = []) {
  for (const [key, value] of Object.entries(table)) {
    const isTable = value?.constructor === Object && Object.keys(value).length
    yield* isTable ? leaves(value, [...path, key]) : [[[...path, key], value]]
  }
}

const lookUp = (data, path) =>
  path.reduce((value, key) => value?.[key] ?? key.split('.').reduce((inner, part) => inner?.[part], value), data)
