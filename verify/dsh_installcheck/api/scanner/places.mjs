// Finds a place's file and line. If the plugin has a source map, the place in the original source comes first.
import { sourceMapOf } from './source_maps.mjs'
import { moduleOf } from './values.mjs'

export class Places {
  starts = new Map()
  maps = new Map()

  constructor(files, directory) {
    this.files = files
    this.directory = directory
  }

  of(node) {
    const { name, source } = moduleOf(node)
    if (!this.starts.has(name)) this.starts.set(name, lineStarts(source))
    const starts = this.starts.get(name)
    let line = 0
    for (let stride = 2 ** 30; stride >= 1; stride /= 2) if (starts[line + stride] <= node.start) line += stride
    return [this.original(name, line, node.start - starts[line]), `${name}:${line + 1}`].filter(Boolean)
  }

  // Lines and columns count from 0 here. A line's indentation has no entry, so the line's first entry stands for it.
  original(name, line, column) {
    if (!this.maps.has(name)) this.maps.set(name, sourceMapOf(this.files, name, this.directory))
    const map = this.maps.get(name)
    let entry = map?.findEntry(line, column)
    for (let further = column + 1; entry && entry.generatedLine !== line && further < column + 200; further++)
      entry = map.findEntry(line, further)
    if (entry?.generatedLine !== line || !entry.originalSource) return undefined
    return `${entry.originalSource}:${entry.originalLine + 1}`
  }
}

const lineStarts = (source) => [
  0,
  ...Array.from(source.matchAll(/\r\n?|\n/g), (found) => found.index + found[0].length),
]
