// Sees each throw in the plugin's code. The host drops an error's class and stack, and a plugin may catch its own.
import { catchTexts, isInTry } from './catches.mjs'
import { isUntestedMistake } from './fixed.mjs'
import { framesOf } from './frames.mjs'
import { describeThrow, OF_THE_ENGINE } from './thrown.mjs'

const MOST_KEPT = 50
const MOST_PLACES = 500

export class Throws {
  /** @type {Set<Watch>} */ watches = new Set()
  /** @type {Map<string, string>} The stack of a TypeError, for each place that has raised one. */ typeErrors =
    new Map()

  /** @param {string[]} packages @param {string} parserFolder */
  constructor(packages, parserFolder, preloaded = globalThis.dshInstallcheckPreloaded) {
    this.folders = packages.filter(Boolean).map((name) => `/node_modules/${name}/`)
    this.parserFolder = parserFolder
    this.session = preloaded?.session
    if (!preloaded) return
    preloaded.onThrow = (error) => this.note(error)
    for (const error of preloaded.thrown.splice(0)) this.note(error)
  }

  /** @param {Preloaded['thrown'][0]} error */
  note({ description = '', className = '' }) {
    if (!this.isOwn(description)) return
    for (const watch of this.watches) watch.add(description, className)
    const [, place = ''] = description.split(/\n(?=\s+at )/)
    if (className === 'TypeError' && this.isOwn(place) && this.typeErrors.size < MOST_PLACES)
      this.typeErrors.set(place, description)
  }

  // Collects the plugin's throws until the watch is stopped.
  watch() {
    const watch = new Watch(this)
    this.session?.post('Debugger.setBlackboxPatterns', { patterns: [] })
    this.session = undefined
    this.watches.add(watch)
    return watch
  }

  // Lists the throws of the whole start that are mistakes, whoever caught them.
  mistakes() {
    const throws = [...this.typeErrors.values()].map((stack) => describeThrow(stack))
    return throws.filter((thrown) => isUntestedMistake(thrown, this.parserFolder)).slice(0, MOST_KEPT)
  }

  // Lists the TypeErrors after the first `known`, unless a `try` in the same function expects them.
  unexpected(known) {
    const throws = [...this.typeErrors.values()].slice(known).map((stack) => describeThrow(stack))
    return throws.filter(({ deliberate, stack }) => !(deliberate || isInTry(framesOf(stack)[0], this.parserFolder)))
  }

  /** @param {string} text */
  isOwn(text) {
    return this.folders.some((folder) => text.replaceAll('\\', '/').includes(folder))
  }
}

class Watch {
  /** @type {Map<string, string>} The class of each error, by its stack. */ seen = new Map()

  /** @param {Throws} throws */
  constructor(throws) {
    this.throws = throws
  }

  /** @param {string} stack @param {string} className */
  add(stack, className) {
    this.seen.set(stack, className)
    if (this.seen.size > MOST_KEPT) this.seen.delete([...this.seen.keys()][0])
  }

  stop() {
    this.throws.watches.delete(this)
  }

  all() {
    return [...this.seen].map(([stack, className]) => describeThrow(stack, className))
  }

  /**
   * Lists the throws that led to an answer. It quotes them, or the `catch` that handled them wrote it. Any other throw
   * may be a test for a feature.
   * @param {string} answer @returns {import('./thrown.mjs').Throw[]}
   */
  explaining(answer) {
    return this.all().flatMap((thrown) => {
      if (isQuoted(thrown.error.split('\n')[0].replace(/^[^:]*: /, ''), answer)) return [thrown]
      if (thrown.deliberate || !OF_THE_ENGINE.test(thrown.error)) return []
      const ownFrames = framesOf(thrown.stack).filter(({ file }) => this.throws.isOwn(file))
      const texts = catchTexts(ownFrames, this.throws.parserFolder).filter((text) => isQuoted(text, answer))
      // A fallback for one field of a longer answer has not replaced that answer.
      return 3 * texts.join('').length >= answer.length && texts.length ? [{ ...thrown, hidden: true }] : []
    })
  }
}

/** Whether an answer holds a text, also as JSON writes it. @param {string} text @param {string} answer */
const isQuoted = (text, answer) =>
  Buffer.byteLength(text) > 8 && [text, JSON.stringify(text).slice(1, -1)].some((form) => answer.includes(form))
