// Tells a TypeError that no input and no stored data can have caused.
import { runInNewContext } from 'node:vm'
import { isInTry } from './catches.mjs'
import { framesOf } from './frames.mjs'
import { initialOf, offsetOf, parseFile } from './programs.mjs'
import { walk } from './syntax.mjs'

const LACKS_A_MEMBER = /^TypeError: (Cannot read properties of|.* is not a function)/
// The globals of the language itself. Those of Node or of a browser hold state, and differ between machines.
const BUILT_IN = new Set(
  runInNewContext('Object.getOwnPropertyNames(globalThis).filter((one) => one !== "globalThis")'),
)
const WITHOUT_STATE = /^(Literal|Template\w+|Property|(Member|Call|New|Object|Array|Chain|Binary|Unary)Expression)$/

/**
 * Whether the value that lacks a member is made only of literals, built-in objects and what packages export, as in
 * `path.joinAll(input)`.
 * @param {{error: string, stack: string}} thrown @param {string} parserFolder
 */
export function isFixed({ error, stack }, parserFolder) {
  const [top] = framesOf(stack.split('\n')[0])
  if (!top || !LACKS_A_MEMBER.test(error)) return false
  const offset = offsetOf(top)
  let lacking
  walk(parseFile(top.file, parserFolder), (node) => {
    // V8 points at the member's name, or at the dot before it if that follows a call.
    if (!node.computed && node.object?.end <= offset && offset <= node.property.start) lacking = node.object
    return node.start <= offset && offset < node.end
  })
  // Made-up input can add keys to an object, but no function.
  const source = error.includes('is not a function') && lacking?.variable?.id.parent.parent.kind === 'const'
  return Boolean(lacking) && hasNoState(source && initialOf(lacking)?.properties ? initialOf(lacking) : lacking)
}

/** A `try` in the same function may be a test for a feature. @type {typeof isFixed} */
export const isUntestedMistake = (thrown, parserFolder) =>
  isFixed(thrown, parserFolder) && !isInTry(framesOf(thrown.stack)[0], parserFolder)

function hasNoState(root) {
  let has = false
  walk(root, (node, parent) => {
    if (node.type !== 'Identifier') has ||= !WITHOUT_STATE.test(node.type)
    else if (isKey(node, parent)) return
    else if (!node.variable) has ||= !BUILT_IN.has(node.name)
    // What a package's function returns may come from a file.
    else
      has ||=
        Boolean(parent && isCalled(node, root)) || !/^[^.#]/.test(node.variable.id.parent.parent.source?.value ?? '')
  })
  return !has
}

const isKey = (node, parent) =>
  parent && !parent.computed && !parent.shorthand && (parent.property ?? parent.key) === node

function isCalled(node, root) {
  while (node !== root && node.parent.object === node) node = node.parent
  return node !== root
}
