// Reads the endpoints of the plugin's RPC channels from its code. The host knows only the path of a channel.
import { sourceOf } from '../../run/probe/frames.mjs'
import { isFunction, keyOf, parseFile, textOf, walk } from '../../run/probe/syntax.mjs'

/**
 * Lists the texts with which the handlers of `rpc.handle(channel, handler)` compare their endpoint.
 * @param {string[]} files @param {string} parserFolder
 */
export function endpointsIn(files, parserFolder) {
  const sources = files.map((file) => [file, sourceOf(file)]).filter(([, source]) => /rpc\??\.handle\(/.test(source))
  const programs = sources.map(([file, source]) => parseFile(file, source, parserFolder))
  return [...new Set(programs.flatMap((program) => parameterNames(program).flatMap(comparedIn(program))))]
}

// A handler often passes its endpoint on to another function, under the same name.
function parameterNames(program) {
  const names = new Set(['endpoint'])
  walk(program, ({ callee, arguments: values }) => {
    if (keyOf(callee) === 'handle' && isFunction(values[1])) names.add(values[1].params[0]?.name ?? 'endpoint')
  })
  return [...names]
}

const comparedIn = (program) => (name) => {
  const texts = []
  walk(program, ({ type, discriminant, cases, left, right }) => {
    if (discriminant?.name === name) texts.push(...cases.map(({ test }) => textOf(test)))
    if (type === 'BinaryExpression' && left.name === name) texts.push(textOf(right))
  })
  return texts.filter((text) => /^[\w$.-]+(\/[\w$.-]+)*$/.test(text ?? ''))
}
