// The record of one throw. facts/throws.py says what it means.
import { framesOf, sourceOf } from './frames.mjs'

const MAKES_AN_ERROR = /^(new\s+)?[\w$.]*Error\s*\(/
export const OF_THE_ENGINE = /^(Reference|Type|Range)Error: /

/** @typedef {{error: string, stack: string, deliberate: boolean, escaped?: boolean, hidden?: boolean, fixed?: boolean}} Throw */

/**
 * Describes an error by the stack that V8 gave it, which starts with its name and message as they were when it was made.
 * @param {string} text @param {string} [className] @returns {Throw}
 */
export function describeThrow(text, className = '') {
  const [error, ...frames] = text.split(/\n(?=\s+at )/)
  const stack = frames.join('\n').slice(0, 4000)
  // A class of the plugin's own inherits the name of the class that it extends.
  const isSubclass = OF_THE_ENGINE.test(error) && !error.startsWith(className)
  return { error: error.slice(0, 2000), stack, deliberate: isSubclass || wasWritten(stack) }
}

/** Describes an error that the plugin did not catch. @param {Thrown} error @returns {Throw} */
export const describeEscaped = (error) => ({
  ...describeThrow(String(error?.stack ?? error), error?.constructor?.name),
  escaped: true,
})

/** Whether the code at the top of a stack makes the error itself, so that it is not the engine's. @param {string} stack */
function wasWritten(stack) {
  const [top] = framesOf(stack)
  return (
    Boolean(top) &&
    MAKES_AN_ERROR.test(
      sourceOf(top.file)
        .split('\n')
        [top.line - 1]?.slice(top.column - 1) ?? '',
    )
  )
}
