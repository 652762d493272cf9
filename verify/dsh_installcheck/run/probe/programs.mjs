// The syntax trees of the running host's files. Each node has its `parent`, and each identifier its `variable`.
import { sourceOf } from './frames.mjs'
import { Names } from './names.mjs'
import { Parser, walk } from './syntax.mjs'

const programs = new Map()

/** Parses a file once. One that cannot be parsed counts as empty. @param {string} file @param {string} parserFolder */
export function parseFile(file, parserFolder) {
  if (!programs.has(file)) programs.set(file, linked(sourceOf(file), new Parser(parserFolder)))
  return programs.get(file)
}

function linked(source, parser) {
  try {
    const program = parser.parse(source)
    const names = new Names()
    walk(program, (node, parent, depth) => {
      node.parent = parent
      names.visit(node, depth)
    })
    return program
  } catch {
    return parser.parse('')
  }
}

/** Gives the expression with which an identifier's variable starts, unless that is taken apart by a pattern. */
export function initialOf(node) {
  const id = node?.variable?.id
  return id?.parent.id === id ? id?.parent.init : undefined
}

/** @param {import('./frames.mjs').Frame} frame */
export function offsetOf({ file, line, column }) {
  const linesBefore = sourceOf(file).split('\n', line - 1)
  return linesBefore.reduce((sum, text) => sum + text.length + 1, column - 1)
}
