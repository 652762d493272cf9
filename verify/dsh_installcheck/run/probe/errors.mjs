const MOST_CAUSES = 8

// An error and what caused it, outermost first.
function chain(error) {
  const found = [error]
  for (const link of found) {
    const inner = [link?.cause, ...(Array.isArray(link?.errors) ? link.errors : [])]
    found.push(...inner.filter((cause) => cause && !found.includes(cause)).slice(0, MOST_CAUSES - found.length))
  }
  return found
}

const wording = (error) =>
  typeof error?.message === 'string' ? `${error.name ?? 'Error'}: ${error.message}` : String(error)

// A wrapper usually quotes its cause, which is then not said again.
export function describeError(error) {
  const say = (text, cause) =>
    text.includes(cause?.message ?? String(cause)) ? text : `${text} (caused by ${wording(cause)})`
  return chain(error).slice(1).reduce(say, wording(error)).slice(0, 4000).toWellFormed()
}

// The deepest cause's frames come first, since that is where it went wrong.
export function describeFailure(error) {
  const stacks = chain(error)
    .reverse()
    .map((link) => String(link?.stack ?? '').split('\n'))
  const frames = stacks
    .flat()
    .filter((line) => /^\s+at |^file:\/\//.test(line))
    .map((line) => line.trim())
  return { error: describeError(error), stack: [...new Set(frames)].join('\n').slice(0, 6000).toWellFormed() }
}

// Gives {} for work that succeeds, or what it returns, and the failure otherwise.
export async function outcomeOf(work) {
  try {
    return (await work()) ?? {}
  } catch (error) {
    return describeFailure(error)
  }
}
