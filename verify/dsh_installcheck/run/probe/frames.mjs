// The frames of a stack, and the files that they name.
import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'

const FRAME = /^\s+at (?:.* \(|async )?((?:file:\/\/|\/|[A-Za-z]:\\).*?)(?:\?.*)?:(\d+):(\d+)\)?$/gm

/** @typedef {{file: string, line: number, column: number}} Frame */

/** Lists the frames that are in files, innermost first. @param {string} stack @returns {Frame[]} */
export const framesOf = (stack) =>
  [...stack.matchAll(FRAME)].map(([, file, line, column]) => ({ file, line: Number(line), column: Number(column) }))

/** Returns the text of a frame's file, or '' if there is no such file. @param {string} file */
export function sourceOf(file) {
  try {
    return readFileSync(file.startsWith('file:') ? fileURLToPath(file) : file, 'utf8')
  } catch {
    return ''
  }
}
