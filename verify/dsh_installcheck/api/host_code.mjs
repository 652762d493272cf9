// The host's packages, read as text. Importing a subpath could start a worker or a program.
import { existsSync, readFileSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { CONDITIONS, declaredBy, keyOf, nameOf, subpathsOf, targetOf, textOf, walk } from '../run/probe/syntax.mjs'
import { Offers, sorted } from './offers.mjs'

export class HostCode {
  server = new Offers()
  browser = new Offers()
  exported = new Map()

  constructor(packages, parser) {
    this.parser = parser
    this.packages = new Map(
      [...packages]
        .filter(([, folder]) => existsSync(join(folder, 'package.json')))
        .map(([name, folder]) => [
          name,
          { folder, manifest: JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')) },
        ]),
    )
  }

  // For each package and subpath, the names that it exports, or null if they cannot all be known.
  subpaths() {
    return Object.fromEntries(
      sorted(this.packages.keys()).map((name) => {
        const { manifest } = this.packages.get(name)
        const offered = Object.entries(subpathsOf(manifest))
          .filter(([, entry]) => entry)
          .map(([subpath]) => subpath)
          .filter((subpath) => subpath !== '.' || manifest.exports || manifest.main)
        const readable = (subpath) => !subpath.includes('*') && !(subpath === './client' && manifest.dsh?.client)
        return [
          name,
          Object.fromEntries(
            offered.map((subpath) => [
              subpath,
              readable(subpath) ? this.exportsOf(this.fileOf(name, subpath, 'server')) : null,
            ]),
          ),
        ]
      }),
    )
  }

  clientModules() {
    const served = sorted(this.packages.keys()).filter((name) => this.packages.get(name).manifest.dsh?.client)
    return Object.fromEntries(
      served.map((name) => [
        name,
        this.assignedExports(this.read(this.fileOf(name, './client', 'browser'), this.browser)),
      ]),
    )
  }

  fileOf(name, subpath, side) {
    const found = this.packages.get(name),
      target = found && targetOf(subpathsOf(found.manifest)[subpath], CONDITIONS[side])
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
    const names = [],
      statements = this.read(file, this.server)?.body ?? []
    for (const statement of statements) {
      const from = statement.source?.value,
        [scope, name, ...rest] = from?.split('/') ?? []
      const local = from?.startsWith('.') && this.exportsOf(join(dirname(file), from))
      if (statement.type === 'ExportDefaultDeclaration') names.push('default')
      else if (statement.type === 'ExportNamedDeclaration')
        names.push(
          ...statement.specifiers.map(({ exported }) => nameOf(exported)),
          ...declaredBy(statement).map(nameOf),
        )
      else if (statement.type === 'ExportAllDeclaration' && statement.exported) names.push(nameOf(statement.exported))
      else if (statement.type === 'ExportAllDeclaration') {
        const more = local || this.exportsOf(this.fileOf(`${scope}/${name}`, ['.', ...rest].join('/'), 'server'))
        names.push(...(more?.filter((one) => one !== 'default') ?? [null]))
      }
    }
    this.exported.set(
      file,
      statements.some(({ type }) => type.startsWith('Export')) && !names.includes(null) ? sorted(names) : null,
    )
    return this.exported.get(file)
  }

  assignedExports(program) {
    const names = []
    if (program)
      walk(program, (node) => {
        if (node.type === 'AssignmentExpression' && node.left.object?.name === 'exports') names.push(keyOf(node.left))
        const [target, key] = node.type === 'CallExpression' ? node.arguments : []
        if (target?.name === 'exports' && key && keyOf(key) !== 'toStringTag') names.push(textOf(key))
      })
    return names.length && !names.includes(undefined) ? sorted(names) : null
  }
}
