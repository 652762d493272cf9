// Tells a TypeError that no input and no stored data can have caused.
import { framesOf } from '../../run/probe/frames.mjs'
import { initialOf, offsetOf, parseFile } from '../../run/probe/programs.mjs'
import { walk } from '../../run/probe/syntax.mjs'

const LACKS_A_MEMBER = /^TypeError: (Cannot read properties of|.* is not a function)/
// These globals hold state.
const CHANGING = new Set(['process', 'globalThis', 'global', 'arguments'])
const WITHOUT_STATE = /^(Literal|Template\w+|Property|(Member|Call|New|Object|Array|Chain|Binary|Unary)Expression)$/

/**
 * Whether the value that lacks a member is made only of literals, built-in objects and what packages export, as in
 * `path.joinAll(input)`.
 * @param {import('../../run/probe/thrown.mjs').Throw} thrown @param {string} parserFolder
 */
export function isFixed({ error, stack }, parserFolder) {
  const [top] = framesOf(stack.split('\n')[0])
  if (!top || !LACKS_A_MEMBER.test(error)) return false
  const offset = offsetOf(top)
  let lacking
  walk(parseFile(top.file, parserFolder), (node) => {
    if (node.property?.start === offset && !node.computed) lacking = node.object
    return node.start <= offset && offset < node.end
  })
  // Made-up input can add keys to an object, but no function.
  const source = error.includes('is not a function') && lacking?.variable?.id.parent.parent.kind === 'const'
  return Boolean(lacking) && hasNoState(source && initialOf(lacking)?.properties ? initialOf(lacking) : lacking)
}

function hasNoState(root) {
  let has = false
  walk(root, (node, parent) => {
    if (node.type !== 'Identifier') has ||= !WITHOUT_STATE.test(node.type)
    else if (!node.variable) has ||= CHANGING.has(node.name)
    // What a package's function returns may come from a file.
    else
      has ||=
        Boolean(parent && isCalled(node, root)) || !/^[^.#]/.test(node.variable.id.parent.parent.source?.value ?? '')
  })
  return !has
}

function isCalled(node, root) {
  while (node !== root && node.parent.object === node) node = node.parent
  return node !== root
}
