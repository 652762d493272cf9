// Reads which of the plugin's code has run, from the count that preload.cjs started.
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { parseFile } from './programs.mjs'
import { isFunction, walk } from './syntax.mjs'

/** @typedef {import('node:inspector').Profiler.ScriptCoverage} Script */

export class Ran {
  /** @type {Record<string, Set<number>>} The offset of each function that ran, by its file in the package. */
  functions = {}
  /** @type {Record<string, number>} The number of functions in each file that ran in another process. */
  written = {}

  /** @param {{plugin: string, tools: string, childCounts?: string}} task */
  constructor(task) {
    this.task = task
    this.folder = `/node_modules/${task.plugin}/`
  }

  /** Lists the plugin's scripts with what ran in each since the last time. @returns {Script[]} */
  take() {
    const scripts = this.ofChildren()
    // A session in the same thread answers at once, so this works in an exit hook too.
    globalThis.dshInstallcheckPreloaded?.session.post('Profiler.takePreciseCoverage', (_error, { result }) => {
      scripts.push(...this.own(result))
    })
    for (const { url, functions } of scripts) {
      this.functions[this.fileOf(url)] ??= new Set()
      for (const { ranges } of functions.filter(wasCalled)) this.functions[this.fileOf(url)].add(ranges[0].startOffset)
    }
    return scripts
  }

  describe() {
    if (!globalThis.dshInstallcheckPreloaded) return {}
    this.take()
    const ran = Object.entries(this.functions).map(([file, offsets]) => [file, [...offsets]])
    return { ran: Object.fromEntries(ran), written: this.written }
  }

  ofChildren() {
    const { childCounts = '', tools } = this.task
    const scripts = []
    for (const name of existsSync(childCounts) ? readdirSync(childCounts) : []) {
      try {
        scripts.push(...this.own(JSON.parse(readFileSync(join(childCounts, name), 'utf8')).result))
        rmSync(join(childCounts, name))
      } catch {
        // The child is still writing it.
      }
    }
    for (const { url } of scripts) this.written[this.fileOf(url)] ??= functionsIn(parseFile(url, tools))
    return scripts
  }

  /** @param {Script[]} scripts */
  own(scripts) {
    return scripts.filter(({ url }) => url.includes(this.folder) && !this.fileOf(url).includes('node_modules/'))
  }

  /** @param {string} url */
  fileOf(url) {
    return decodeURIComponent(url.slice(url.lastIndexOf(this.folder) + this.folder.length).split('?')[0])
  }
}

function functionsIn(program) {
  let count = 0
  walk(program, (node) => {
    if (isFunction(node)) count++
  })
  return count
}

/**
 * V8 also counts each file's top level and each class's field initialisers, which are no functions of the source.
 * @param {import('node:inspector').Profiler.FunctionCoverage} function_
 */
function wasCalled({ functionName, ranges: [{ count, startOffset }] }) {
  return count > 0 && !functionName.startsWith('<') && Boolean(functionName || startOffset)
}
