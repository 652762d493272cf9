// Watches one call of a feature's handler from inside: what it reads, returns and throws.
import { noteReads } from '../../run/probe/requests.mjs'
import { describeEscaped } from '../../run/probe/thrown.mjs'

// Replaces object[key] until the returned function is called. The replacement notes reads of its first argument.
export function watchHandler(object, key, keys, { probe }, seen) {
  const handler = object[key]
  const note = (name) => {
    seen.readsInput = true
    seen.read?.add(name)
  }
  seen.read = new Set()
  seen.readsInput = !Reflect.set(object, key, async (input, ...rest) => {
    const watched = noteReads(input instanceof Request ? input : { ...input }, keys(input), probe.throws, note)
    try {
      seen.value = await handler.call(object, watched, ...rest)
      return seen.value
    } catch (error) {
      seen.escaped = describeEscaped(error)
      throw error
    }
  })
  return () => Reflect.set(object, key, handler)
}
