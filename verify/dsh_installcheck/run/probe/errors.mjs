import { describeEscaped } from './thrown.mjs'

const MOST_CAUSES = 8

/** Lists an error and its causes, outermost first. @param {Thrown} error */
function chain(error) {
  const found = [error]
  for (const link of found) {
    const inner = [link?.cause, ...(Array.isArray(link?.errors) ? link.errors : [])]
    found.push(...inner.filter((cause) => cause && !found.includes(cause)).slice(0, MOST_CAUSES - found.length))
  }
  return found
}

const wording = (/** @type {Thrown} */ error) =>
  typeof error?.message === 'string' ? `${error.name ?? 'Error'}: ${error.message}` : String(error)

/** An error often quotes its cause, and then the cause is not repeated. @param {Thrown} error */
export function describeError(error) {
  /** @type {(text: string, cause: Thrown) => string} */
  const addCause = (text, cause) =>
    text.includes(cause?.message ?? String(cause)) ? text : `${text} (caused by ${wording(cause)})`
  return chain(error).slice(1).reduce(addCause, wording(error)).slice(0, 4000)
}

/** The frames of the deepest cause come first, because the failure began there. @param {Thrown} error */
export function describeFailure(error) {
  const causesFirst = chain(error).reverse()
  const lines = causesFirst.flatMap((link) => String(link?.stack ?? '').split('\n'))
  const frames = lines.filter((line) => /^\s+at |^file:\/\//.test(line)).map((line) => line.trim())
  const stack = [...new Set(frames)].join('\n').slice(0, 6000)
  return { error: describeError(error), stack, thrown: describeEscaped(causesFirst[0]) }
}

/** Returns the result of `work`, or {} if it has none, or a description of its failure. @param {() => Untyped} work */
export async function outcomeOf(work) {
  try {
    return (await work()) ?? {}
  } catch (error) {
    return describeFailure(error)
  }
}
