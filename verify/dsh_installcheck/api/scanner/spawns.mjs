// Programs that Windows cannot start without a shell, since they are .cmd files there.
import { isFunction, propertyOf } from '../../run/probe/syntax.mjs'
import { origin, textsOf } from './values.mjs'

const SHIM = /^(npm|npx|pnpm|dsh)$/
const BATCH_FILE = /\.(cmd|bat)$/i
const PLATFORM = /platform|^win32$|^Windows_NT$|^is_?win/i

export function* unportableStarts(calls, guards) {
  for (const call of calls.filter(lacksShell)) {
    for (const { text, node, site } of textsOf(call.arguments[0])) {
      const testsPlatform = () => [call, node, site].some((place) => guards.underTestOf(place, PLATFORM))
      if (BATCH_FILE.test(text) || (SHIM.test(text) && !testsPlatform()))
        yield { kind: 'program', owner: '', name: text, node: call }
    }
  }
}

// Options that cannot be read may ask for a shell, so such a call is not reported.
function lacksShell(call) {
  const rest = call.arguments.slice(1).map((argument) => origin(argument))
  const options = rest.find((argument) => argument?.type === 'ObjectExpression')
  if (!options) return rest.slice(1).every(isFunction)
  const shell = origin(propertyOf(options, 'shell')) ?? propertyOf(options, 'shell')
  if (shell) return shell.value === false || (shell.operator === '!' && shell.argument.value === 1)
  return options.properties.every((property) => property.type !== 'SpreadElement')
}
