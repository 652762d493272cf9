// Finds the `catch` in the plugin's code that handled a throw.
import { sourceOf } from './frames.mjs'
import { isFunction, keyOf, parseFile, textsIn, walk } from './syntax.mjs'

/**
 * Lists the texts that are written in the innermost `catch` around these frames.
 * @param {import('./frames.mjs').Frame[]} frames @param {string} parserFolder @returns {string[]}
 */
export function catchTexts(frames, parserFolder) {
  for (const { file, line, column } of frames) {
    const source = sourceOf(file)
    const linesBefore = source.split('\n').slice(0, line - 1)
    const offset = linesBefore.reduce((sum, text) => sum + text.length + 1, column - 1)
    const handler = handlerAround(parseFile(file, source, parserFolder), offset)
    if (handler) return textsIn(handler)
  }
  return []
}

function handlerAround(program, offset) {
  const holds = (node) => node.start <= offset && offset < node.end
  let handler
  walk(program, (node) => {
    if (!holds(node)) return false
    // A `try` around a function's definition does not surround its calls.
    if (isFunction(node) && handler?.type === 'CatchClause') handler = undefined
    if (node.type === 'TryStatement' && node.handler && holds(node.block)) handler = node.handler
    if (node.type === 'CallExpression' && keyOf(node.callee) === 'catch' && holds(node.callee))
      handler = node.arguments[0]
  })
  return handler
}
