// Reads the host's packages as text, because importing a subpath could start a worker or a program.
import { existsSync, readFileSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { CONDITIONS, declaredBy, keyOf, nameOf, subpathsOf, targetOf, textOf, walk } from '../run/probe/syntax.mjs'
import { Offers, sorted } from './offers.mjs'

export class HostCode {
  server = new Offers()
  browser = new Offers()
  exported = new Map()
  packages = new Map()

  constructor(packages, parser) {
    this.parser = parser
    for (const [name, folder] of packages) {
      const file = join(folder, 'package.json')
      if (existsSync(file)) this.packages.set(name, { folder, manifest: JSON.parse(readFileSync(file, 'utf8')) })
    }
  }

  // Gives the names that each subpath of each package exports, or null where they cannot all be known.
  subpaths() {
    return Object.fromEntries(sorted(this.packages.keys()).map((name) => [name, this.exportsBySubpath(name)]))
  }

  exportsBySubpath(name) {
    const { manifest } = this.packages.get(name)
    const found = {}
    for (const [subpath, entry] of Object.entries(subpathsOf(manifest))) {
      if (!entry || (subpath === '.' && !manifest.exports && !manifest.main)) continue
      const readable = !subpath.includes('*') && !(subpath === './client' && manifest.dsh?.client)
      found[subpath] = readable ? this.exportsOf(this.fileOf(name, subpath, 'server')) : null
    }
    return found
  }

  clientModules() {
    const served = sorted(this.packages.keys()).filter((name) => this.packages.get(name).manifest.dsh?.client)
    const clientOf = (name) => this.read(this.fileOf(name, './client', 'browser'), this.browser)
    return Object.fromEntries(served.map((name) => [name, this.assignedExports(clientOf(name))]))
  }

  fileOf(name, subpath, side) {
    const found = this.packages.get(name)
    const target = found && targetOf(subpathsOf(found.manifest)[subpath], CONDITIONS[side])
    return target && join(found.folder, target)
  }

  read(file, offers) {
    if (!/\.[cm]?js$/.test(file) || !existsSync(file) || !statSync(file).isFile()) return undefined
    const program = this.parser.parse(readFileSync(file, 'utf8'))
    offers.read(program)
    return program
  }

  exportsOf(file) {
    if (this.exported.has(file)) return this.exported.get(file)
    this.exported.set(file, null)
    // A file that is only imported is read too, for the events and services that it offers.
    const names = []
    const statements = this.read(file, this.server)?.body ?? []
    for (const statement of statements) {
      const from = statement.source?.value
      const [scope, name, ...rest] = from?.split('/') ?? []
      const local = from?.startsWith('.') && this.exportsOf(join(dirname(file), from))
      if (statement.type === 'ExportDefaultDeclaration') names.push('default')
      else if (statement.type === 'ExportNamedDeclaration')
        names.push(...statement.specifiers.map((one) => nameOf(one.exported)), ...declaredBy(statement).map(nameOf))
      else if (statement.type === 'ExportAllDeclaration' && statement.exported) names.push(nameOf(statement.exported))
      else if (statement.type === 'ExportAllDeclaration') {
        const more = local || this.exportsOf(this.fileOf(`${scope}/${name}`, ['.', ...rest].join('/'), 'server'))
        names.push(...(more?.filter((one) => one !== 'default') ?? [null]))
      }
    }
    const allKnown = statements.some(({ type }) => type.startsWith('Export')) && !names.includes(null)
    this.exported.set(file, allKnown ? sorted(names) : null)
    return this.exported.get(file)
  }

  assignedExports(program) {
    if (!program) return null
    const names = []
    walk(program, (node) => {
      if (node.type === 'AssignmentExpression' && node.left.object?.name === 'exports') names.push(keyOf(node.left))
      const [target, key] = node.type === 'CallExpression' ? node.arguments : []
      if (target?.name === 'exports' && key && keyOf(key) !== 'toStringTag') names.push(textOf(key))
    })
    return names.length && !names.includes(undefined) ? sorted(names) : null
  }
}
