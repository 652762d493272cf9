// The modules that are built into the web page. A package of the same name, where there is one, is not what it loads.
import { existsSync, readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { keyOf, walk } from './syntax.mjs'

const FRONTEND = '@deepseek-ai/dsh-web-frontend'
const FRAMEWORK = '@deepseek-ai/cordis'

export function pageFolder(packages) {
  const folder = packages.has(FRONTEND) && join(packages.get(FRONTEND), 'dist', 'assets')
  return folder && existsSync(folder) ? folder : undefined
}

// `modules` has the names that each exports, or null where the bundler has hidden them.
export function readPage(packages, parser) {
  const folder = pageFolder(packages), modules = {}, programs = []
  for (const name of folder ? readdirSync(folder).filter((file) => file.endsWith('.js')) : []) {
    const source = readFileSync(join(folder, name), 'utf8')
    if (!source.includes(FRAMEWORK)) continue
    const program = parser.parse(source)
    const values = new Map(program.body.flatMap((statement) => statement.declarations ?? []).map(({ id, init }) => [id.name, init]))
    programs.push(program)
    walk(program, (node) => {
      if (node.type !== 'ObjectExpression' || !node.properties.some((property) => keyOf(property) === FRAMEWORK)) return
      for (const property of node.properties.filter(keyOf)) modules[keyOf(property)] = namespaceKeys(values.get(property.value.name) ?? property.value)
    })
  }
  return { modules, programs }
}

// Rollup writes Object.freeze(Object.defineProperty({ __proto__: null, ... })), and a helper's call for CommonJS.
function namespaceKeys(node) {
  while (node?.type === 'CallExpression' && node.callee.object?.name === 'Object') node = node.arguments[0]
  return node?.type === 'ObjectExpression' ? node.properties.map(keyOf).filter((key) => key !== '__proto__').sort() : null
}
