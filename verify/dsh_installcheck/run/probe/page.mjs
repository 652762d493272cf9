// Reads the modules that are built into the web page. The page loads these, and not the packages of the same names.
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { keyOf, propertyOf, textOf, walk } from './syntax.mjs'

const FRONTEND = '@deepseek-ai/dsh-web-frontend'
const FRAMEWORK = '@deepseek-ai/cordis'
// React is bundled as CommonJS, so each module is an object that is given its exports. It has the first of these two
// names, and lacks the second.
const REACT_MODULES = {
  react: ['useState', 'createPortal'],
  'react/jsx-runtime': ['jsxs', 'useState'],
  'react-dom': ['createPortal', 'useState'],
  'react-dom/client': ['hydrateRoot', 'createPortal'],
}

export function pageFolder(packages) {
  const folder = packages.has(FRONTEND) && join(packages.get(FRONTEND), 'dist', 'assets')
  return folder && existsSync(folder) ? folder : undefined
}

// Returns the page's programs and `modules`, which has each module's exports, or null if the bundler has hidden them.
export function readPage(packages, parser) {
  const folder = pageFolder(packages)
  const modules = {}
  const programs = []
  for (const name of folder ? readdirSync(folder).filter((file) => file.endsWith('.js')) : []) {
    const source = readFileSync(join(folder, name), 'utf8')
    if (!source.includes(FRAMEWORK)) continue
    const program = parser.parse(source)
    const values = new Map(
      program.body.flatMap((statement) => statement.declarations ?? []).map(({ id, init }) => [id.name, init]),
    )
    programs.push(program)
    walk(program, (node) => {
      if (node.type !== 'ObjectExpression' || !node.properties.some((property) => keyOf(property) === FRAMEWORK)) return
      for (const property of node.properties.filter(keyOf))
        modules[keyOf(property)] = namespaceKeys(property.value, keyOf(property), values)
    })
  }
  const objects = programs.flatMap(assignedNames)
  for (const [name, [present, absent]] of Object.entries(REACT_MODULES)) {
    const matching = objects.filter((names) => names.includes(present) && !names.includes(absent))
    if (modules[name] === null && matching.length === 1) modules[name] = matching[0]
  }
  return { modules, programs }
}

// Lists, for each top-level variable that starts as an empty object, the names that are assigned to it.
function assignedNames(program) {
  const isEmptyObject = ({ init }) => init?.type === 'ObjectExpression' && !init.properties.length
  const variables = program.body.flatMap((statement) => statement.declarations ?? []).filter(isEmptyObject)
  const names = new Map(variables.map(({ id }) => [id.name, new Set()]))
  walk(program, ({ type, left }) => {
    if (type === 'AssignmentExpression' && keyOf(left)) names.get(left.object.name)?.add(keyOf(left))
  })
  return [...names.values()].map((set) => [...set].sort())
}

// Rollup writes Object.freeze(Object.defineProperty({ __proto__: null, ... })), and a helper's call for CommonJS.
// From 0.2.2 it is wrapped, as in wrap(id, namespace), which a minifier may turn into { id, factory: () => namespace }.
function namespaceKeys(node, id, values) {
  const inside = (inner) => namespaceKeys(inner, id, values)
  if (node?.type === 'Identifier') return inside(values.get(node.name))
  if (node?.type === 'CallExpression') {
    const [first, second] = node.arguments
    return inside(node.callee.object?.name === 'Object' ? first : textOf(first) === id && second)
  }
  if (node?.type !== 'ObjectExpression' || !node.properties.every(keyOf)) return null
  if (textOf(propertyOf(node, 'id')) === id) return inside(propertyOf(node, 'factory')?.body)
  return node.properties
    .map(keyOf)
    .filter((key) => key !== '__proto__')
    .sort()
}
