// Finds and reads a script's source map, and names each source by its path from the plugin's folder.
import { SourceMap } from 'node:module'
import { posix } from 'node:path'

const MAP_COMMENT = '# sourceMappingURL='
// dsh's own build preset names a source from the top of the repository, wherever in it the map lies.
const OF_DSH_PRESET = /^(?:\.\.\/){3}(packages\/.*)/
const LONGEST_NAME = 200

// Gives undefined if there is no map, or it cannot be read. `directory` is the plugin's folder in its repository.
export function sourceMapOf(files, script, directory) {
  try {
    const { text, folder } = mapText(files, script)
    return new SourceMap(withNames(JSON.parse(text), folder, [directory, files.manifest.repository?.directory]))
  } catch {
    return undefined
  }
}

function mapText(files, script) {
  const code = files.text(script) ?? ''
  const comment = code.lastIndexOf(MAP_COMMENT)
  const beside = `${script}.map`
  if (comment < 0) return { text: files.text(beside), folder: posix.dirname(script) }
  const [address] = code
    .slice(comment + MAP_COMMENT.length)
    .trim()
    .split(/\s/, 1)
  if (address.startsWith('data:')) {
    const comma = address.indexOf(',')
    const data = decoded(address.slice(comma + 1))
    const text = address.slice(0, comma).endsWith(';base64') ? Buffer.from(data, 'base64').toString() : data
    return { text, folder: posix.dirname(script) }
  }
  // The address is a URL, although some tools write a file's name as it is.
  const named = [pathOf(address), address].map((path) => posix.join(posix.dirname(script), path))
  const file = named.find((name) => files.index.has(name)) ?? beside
  return { text: files.text(file), folder: posix.dirname(file) }
}

// Node leaves `sourceRoot` to its caller, and each section of an index map has its own.
function withNames(map, folder, directories) {
  if (map.sections) {
    return { ...map, sections: map.sections.map((one) => ({ ...one, map: withNames(one.map, folder, directories) })) }
  }
  const root = pathOf(String(map.sourceRoot ?? ''))
  const paths = map.sources.map((source) => (typeof source === 'string' ? pathOf(source) : ''))
  const own = ownFolder(paths, directories)
  const sources = paths.map((path) => path && sourceName(path, { folder, root, own }).slice(-LONGEST_NAME))
  return { ...map, sources, sourcesContent: undefined }
}

// A tarball need not say where it lay in its repository. A bundler lists the entry, which is the plugin's own, last.
function ownFolder(paths, directories) {
  const fromTop = paths.map((path) => OF_DSH_PRESET.exec(path)?.[1]).filter(Boolean)
  if (!fromTop.length) return directories[0] ?? ''
  const known = directories.find((directory) => String(directory).startsWith('packages/'))
  return known ?? /^(.*?)\/src\//.exec(fromTop.at(-1))?.[1] ?? ''
}

function sourceName(source, { folder, root, own }) {
  const fromTop = OF_DSH_PRESET.exec(source)?.[1]
  if (fromTop && !root) return posix.relative(`/${own}`, `/${fromTop}`)
  // A server's root is the project's folder.
  if (root === '/' && !isAbsolute(source)) return posix.join('/', source).slice(1)
  const path = root && !isAbsolute(source) ? `${root.replace(/\/$/, '')}/${source}` : source
  // webpack names a source from the project's folder. Other maps may have the paths of the machine that built them.
  const ofWebpack = /^webpack:\/\/.*?\/\.\/(.*)/.exec(path)?.[1]
  if (ofWebpack) return ofWebpack
  if (isAbsolute(path)) return /.*\/(src\/.*)/.exec(path)?.[1] ?? path.split('/').slice(-2).join('/')
  const name = posix.join(folder, path)
  const leavesRepository = posix.join(own, name).startsWith('../')
  return leavesRepository ? name.replace(/^(\.\.\/)+/, '') : name
}

const isAbsolute = (path) => /^(\/|[A-Za-z][\w+.-]*:)/.test(path)
const pathOf = (url) => decoded(url.replace(/\?.*/s, '')).replaceAll('\\', '/')

function decoded(text) {
  try {
    return decodeURIComponent(text)
  } catch {
    return text
  }
}
