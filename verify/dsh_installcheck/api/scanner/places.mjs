// Finds a place's file and line. If the plugin has a source map, the place in the original source comes first.
import { SourceMap } from 'node:module'
import { posix } from 'node:path'
import { moduleOf } from './values.mjs'

const MAP_COMMENT = '//# sourceMappingURL='

export class Places {
  starts = new Map()
  maps = new Map()

  constructor(files) {
    this.files = files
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
    if (!this.maps.has(name)) this.maps.set(name, this.sourceMap(name))
    const { map, folder, root } = this.maps.get(name)
    let entry = map?.findEntry(line, column)
    for (let further = column + 1; entry && entry.generatedLine !== line && further < column + 200; further++)
      entry = map.findEntry(line, further)
    if (entry?.generatedLine !== line || typeof entry.originalSource !== 'string') return undefined
    return `${sourceName(folder, root, entry.originalSource)}:${entry.originalLine + 1}`
  }

  // If the map cannot be read, only the place in the shipped file is given.
  sourceMap(name) {
    const source = this.files.text(name) ?? ''
    const comment = source.lastIndexOf(MAP_COMMENT)
    const address =
      comment < 0
        ? `${posix.basename(name)}.map`
        : source
            .slice(comment + MAP_COMMENT.length)
            .trim()
            .split(/\s/, 1)[0]
    const inline = address.startsWith('data:')
    const file = inline ? name : posix.join(posix.dirname(name), address)
    try {
      const payload = JSON.parse(
        inline ? Buffer.from(address.slice(address.indexOf(',') + 1), 'base64').toString() : this.files.text(file),
      )
      const map = new SourceMap({ ...payload, sourcesContent: undefined })
      return { map, folder: posix.dirname(file), root: String(payload.sourceRoot ?? '') }
    } catch {
      return {}
    }
  }
}

const lineStarts = (source) => [
  0,
  ...Array.from(source.matchAll(/\r\n?|\n/g), (found) => found.index + found[0].length),
]

// webpack names a source from the project's folder. Other maps may have the paths of the machine that built them.
function sourceName(folder, root, source) {
  const path = [root.replace(/\/$/, ''), source].filter(Boolean).join('/').replaceAll('\\', '/')
  const ofWebpack = /^webpack:\/\/.*?\/\.\/(.*)/.exec(path)?.[1]
  if (ofWebpack) return ofWebpack.slice(-200)
  if (/^(\/|[A-Za-z][\w+.-]*:)/.test(path))
    return (/.*\/(src\/.*)/.exec(path)?.[1] ?? path.split('/').slice(-2).join('/')).slice(-200)
  return posix
    .join(folder, path)
    .replace(/^(\.\.\/)+/, '')
    .slice(-200)
}
