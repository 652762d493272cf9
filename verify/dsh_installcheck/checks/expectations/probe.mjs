import { describeError } from '../../run/probe/errors.mjs'
import { CALL_MS, within } from '../../run/probe/timing.mjs'

export async function inspect({ calls, routes }, probe) {
  const found = { calls: [], routes: [] }
  for (const [index, call] of calls.entries()) found.calls.push(await callTool(call, index, probe.tree.root))
  for (const route of routes) found.routes.push(await request(route, await probe.web()))
  return found
}

// Text is compared here, before anything in it is redacted.
async function callTool(call, index, root) {
  const { text, isError } = await execute(call, index, root)
  return { text: text.slice(0, 65536).toWellFormed(), isError, matched: text.includes(call.result ?? '') }
}

async function execute({ tool, arguments: input = {} }, index, root) {
  try {
    const request = { callId: `installcheck-${index}`, name: tool, arguments: input, signal: AbortSignal.timeout(CALL_MS) }
    const result = await within(CALL_MS, root.get('tools').execute(request))
    const text = result.content?.map((block) => block.text ?? '').join('') || JSON.stringify(result.value) || ''
    return { text, isError: Boolean(result.isError) }
  } catch (error) {
    return { text: describeError(error), isError: true }
  }
}

async function request({ path, body: expected }, web) {
  try {
    const { status, body } = await web.get(new URL(web.address).origin + path)
    const fallback = body === web.page.body && !/^\/(index\.html)?(\?|$)/.test(path)
    return { status, fallback, matched: body.includes(expected ?? ''), excerpt: body.slice(0, 300).toWellFormed() }
  } catch (error) {
    return { excerpt: describeError(error) }
  }
}
