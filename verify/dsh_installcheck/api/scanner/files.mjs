// The tarball's scripts, which are laid end to end in one file, and Node's rules for finding them.
import { closeSync, openSync, readSync } from 'node:fs'
import { posix } from 'node:path'
import { CONDITIONS, subpathsOf, targetOf } from '../../run/probe/syntax.mjs'

const ENDINGS = ['', '.js', '.mjs', '.cjs', '/index.js']

export class Files {
  // Why each file that was reached could not be read.
  unread = new Map()

  constructor({ blob, files, manifest, limits }) {
    this.blob = blob
    this.index = new Map(Object.entries(files))
    this.manifest = manifest
    this.limits = limits
    this.bytesLeft = limits.bytes
  }

  // The index has [offset, size] for each file. A file that was too large to keep has no offset.
  text(name) {
    const [offset, size] = this.index.get(name) ?? []
    if (typeof offset !== 'number') return undefined
    const buffer = Buffer.allocUnsafe(size)
    const descriptor = openSync(this.blob, 'r')
    readSync(descriptor, buffer, 0, size, offset)
    closeSync(descriptor)
    return new TextDecoder().decode(buffer)
  }

  code(name) {
    const [offset, size] = this.index.get(name)
    if (offset === null || size > this.bytesLeft)
      throw new Error(`the code is past the limit of ${this.limits.bytes / 2 ** 20} MiB`)
    this.bytesLeft -= size
    return this.text(name)
  }

  isOwn(specifier) {
    return /^[.#]/.test(specifier) || `${specifier}/`.startsWith(`${this.manifest.name}/`)
  }

  resolve(specifier, from, side) {
    const { manifest } = this
    const path = specifier.startsWith('.')
      ? posix.join(posix.dirname(from), specifier.replace(/\?.*/s, ''))
      : specifier.startsWith('#')
        ? lookUpSubpath(manifest.imports ?? {}, specifier, side)
        : lookUpSubpath(subpathsOf(manifest), `.${specifier.slice(manifest.name.length)}`, side)
    // Node takes index.js for a `main` that is not there.
    const lastResort = specifier === manifest.name && !manifest.exports ? ['index.js'] : []
    if (!path) return undefined
    const candidates = [...ENDINGS.map((ending) => posix.normalize(path + ending)), ...lastResort]
    return candidates.find((name) => this.index.has(name))
  }
}

function lookUpSubpath(table, subpath, side) {
  const target = (key) =>
    targetOf(table[key], CONDITIONS[side]) ?? targetOf(table[key], ['require', ...CONDITIONS[side]])
  if (Object.hasOwn(table, subpath)) return target(subpath)
  const patterns = Object.keys(table).filter((key) => key.includes('*'))
  for (const key of patterns.sort((one, other) => other.indexOf('*') - one.indexOf('*'))) {
    const [before, after] = key.split('*')
    if (subpath.startsWith(before) && subpath.endsWith(after))
      return target(key)?.replaceAll('*', () => subpath.slice(before.length, subpath.length - after.length))
  }
  return undefined
}
