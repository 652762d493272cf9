// Tells whether a call reached new code of the plugin, and what the code that it ran asks of its input.
import { parseFile } from '../../run/probe/programs.mjs'
import { cluesIn } from './clues.mjs'

export class Reach {
  /** @type {Map<string, Uint8Array>} For each character of each script, whether it has run. */ seen = new Map()
  /** @type {Map<string, import('./clues.mjs').Clue[]>} */ clues = new Map()

  /** @param {RunningProbe} probe */
  constructor({ ran, task }) {
    this.ran = ran
    this.parserFolder = task.tools
  }

  /** Looks at what has run since the last look. */
  look() {
    let isNew = false
    const clues = []
    for (const { url, functions } of this.ran.take()) {
      const { end } = parseFile(url, this.parserFolder)
      const now = new Uint8Array(end)
      // V8 lists an outer range before those inside it.
      for (const { count, startOffset, endOffset } of functions.flatMap(({ ranges }) => ranges))
        now.fill(Number(count > 0), startOffset, endOffset)
      const seen = this.seen.get(url) ?? new Uint8Array(end)
      this.seen.set(url, seen)
      for (let at = now.indexOf(1); at >= 0; at = now.indexOf(1, at + 1)) {
        isNew ||= !seen[at]
        seen[at] = 1
      }
      clues.push(...this.cluesOf(url).filter(({ at }) => now[at]))
    }
    return { isNew, clues }
  }

  /** @param {string} url */
  cluesOf(url) {
    const clues = this.clues.get(url) ?? cluesIn(parseFile(url, this.parserFolder))
    this.clues.set(url, clues)
    return clues
  }
}
