// Sees each throw in the plugin's code. The host drops an error's class and stack, and a plugin may catch its own.
import { readFileSync } from 'node:fs'
import { Session } from 'node:inspector'
import { fileURLToPath } from 'node:url'

const MOST_KEPT = 50
const FRAME = /^\s+at (?:.* \(|async )?((?:file:\/\/|\/|[A-Za-z]:\\).*?)(?:\?.*)?:(\d+):(\d+)\)?$/m
const MAKES_AN_ERROR = /^(new\s+)?[\w$.]*Error\s*\(/

/** @typedef {{error: string, stack: string, deliberate: boolean, escaped: boolean}} Throw */

/** Describes an error by its stack, which starts with its class and message. @param {string} text @returns {Throw} */
export function describeThrow(text, escaped = false) {
  const [error, ...frames] = text.split(/\n(?=\s+at )/)
  const stack = frames.join('\n').slice(0, 4000)
  return { error: error.slice(0, 2000), stack, deliberate: wasWritten(stack), escaped }
}

/** Whether the code at the top of a stack makes the error itself, so that it is not the engine's. @param {string} stack */
function wasWritten(stack) {
  const [, file, line, column] = FRAME.exec(stack) ?? []
  try {
    const source = readFileSync(file.startsWith('file:') ? fileURLToPath(file) : file, 'utf8')
    return MAKES_AN_ERROR.test(source.split('\n')[Number(line) - 1].slice(Number(column) - 1))
  } catch {
    return false
  }
}

export class Throws {
  /** @type {string[]} */ seen = []
  /** @type {Session | undefined} */ session

  /** @param {string[]} packages */
  constructor(packages) {
    this.folders = packages.map((name) => `/node_modules/${name}/`)
  }

  // The debugger slows the host a little, so it starts only when it is needed.
  start() {
    this.seen = []
    if (this.session) return
    this.session = new Session()
    this.session.connect()
    // A session in the same thread cannot hold the program, which goes on when this listener returns.
    this.session.on('Debugger.paused', ({ params }) => {
      const text = /** @type {Untyped} */ (params.data)?.description
      if (this.isOwn(text ?? '') && !this.seen.includes(text)) this.seen = [...this.seen.slice(-MOST_KEPT), text]
    })
    this.session.post('Debugger.enable')
    this.session.post('Debugger.setPauseOnExceptions', { state: 'all' })
  }

  stop() {
    this.session?.disconnect()
    this.session = undefined
  }

  /** @param {string} text */
  isOwn(text) {
    return this.folders.some((folder) => text.replaceAll('\\', '/').includes(folder))
  }

  /** Lists the throws whose message is in an answer, also as JSON writes it. @param {string} answer */
  quotedIn(answer) {
    const isQuoted = (/** @type {string} */ text) => {
      const message = text.split('\n')[0].replace(/^[^:]*: /, '')
      return message.length > 5 && [message, JSON.stringify(message).slice(1, -1)].some((form) => answer.includes(form))
    }
    return this.seen.filter(isQuoted).map((text) => describeThrow(text))
  }

  all() {
    return this.seen.map((text) => describeThrow(text))
  }
}
