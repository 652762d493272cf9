// Finds the `catch` in the plugin's code that handled a throw.
import { offsetOf, parseFile } from './programs.mjs'
import { isFunction, keyOf, textsIn, walk } from './syntax.mjs'

/**
 * Lists the texts that are written in the innermost `catch` around these frames.
 * @param {import('./frames.mjs').Frame[]} frames @param {string} parserFolder @returns {string[]}
 */
export function catchTexts(frames, parserFolder) {
  for (const frame of frames) {
    const handler = handlerAround(parseFile(frame.file, parserFolder), offsetOf(frame))
    if (handler) return textsIn(handler)
  }
  return []
}

/** Whether a `try` surrounds a frame in its own function. @param {import('./frames.mjs').Frame} frame @param {string} parserFolder */
export const isInTry = (frame, parserFolder) =>
  handlerAround(parseFile(frame.file, parserFolder), offsetOf(frame))?.type === 'CatchClause'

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
