// Finds a node's file and line. If the plugin ships a source map, the place in the original source comes first.
import { SourceMap } from 'node:module'
import { posix } from 'node:path'
import { moduleOf } from './values.mjs'

const MAP_COMMENT = '//# sourceMappingURL='

export class Places {
  known = new Map()

  constructor(files) {
    this.files = files
  }

  of(node) {
    const module = moduleOf(node)
    if (!this.known.has(module))
      this.known.set(module, { starts: lineStarts(module.source), ...this.sourceMap(module) })
    const { starts, map, folder } = this.known.get(module)
    let line = 0
    for (let stride = 2 ** 30; stride >= 1; stride /= 2) if (starts[line + stride] <= node.start) line += stride
    const entry = map?.findEntry(line, node.start - starts[line])
    const mapped = entry?.generatedLine === line && typeof entry.originalSource === 'string'
    return [
      ...(mapped ? [`${sourceName(folder, entry.originalSource)}:${entry.originalLine + 1}`] : []),
      `${module.name}:${line + 1}`,
    ]
  }

  // If the map cannot be read, only the place in the shipped file is given.
  sourceMap({ name, source }) {
    const comment = source.lastIndexOf(MAP_COMMENT)
    const address = comment < 0 ? `${posix.basename(name)}.map` : source.slice(comment + MAP_COMMENT.length).trim()
    const inline = address.startsWith('data:')
    const file = inline ? name : posix.join(posix.dirname(name), address)
    try {
      const payload = JSON.parse(
        inline ? Buffer.from(address.slice(address.indexOf(',') + 1), 'base64').toString() : this.files.text(file),
      )
      return { map: new SourceMap({ ...payload, sourcesContent: undefined }), folder: posix.dirname(file) }
    } catch {
      return {}
    }
  }
}

const lineStarts = (source) => [
  0,
  ...Array.from(source.matchAll(/\r\n?|\n/g), (found) => found.index + found[0].length),
]

// A map may name its sources by the paths of the machine that built it.
function sourceName(folder, source) {
  const path = source.replaceAll('\\', '/')
  if (/^(\/|[A-Za-z][\w+.-]*:)/.test(path)) return path.split('/').slice(-2).join('/').slice(-200)
  return posix
    .join(folder, path)
    .replace(/^(\.\.\/)+/, '')
    .slice(-200)
}
