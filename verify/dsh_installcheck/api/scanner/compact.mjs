// An extension of acorn that makes its trees smaller. V8 gives each of acorn's nodes the room of the largest kind, and
// each of its lists room for 17 items. So each statement is copied, as soon as it is parsed, into nodes that just fit.
class Compact {}
const classes = new Map()
const names = new Map()

function compact(value) {
  if (Array.isArray(value)) return value.map(compact)
  if (typeof value?.start !== 'number' || value instanceof Compact) return value
  if (!classes.has(value.type)) {
    const kind = class extends Compact {}
    Object.defineProperty(kind.prototype, 'type', { value: value.type })
    classes.set(value.type, kind)
  }
  const node = new (classes.get(value.type))()
  for (const key in value) if (key !== 'type') node[key] = compact(value[key])
  node.parent = undefined
  if (node.type === 'Identifier') {
    node.variable = undefined
    node.name = names.get(node.name) ?? names.set(node.name, node.name).get(node.name)
  }
  return node
}

export const compacting = (Parser) =>
  class extends Parser {
    parse() {
      try {
        return super.parse()
      } finally {
        names.clear()
      }
    }

    parseStatement(...given) {
      return compact(super.parseStatement(...given))
    }
  }
