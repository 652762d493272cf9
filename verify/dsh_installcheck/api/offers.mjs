// Finds the services, events and slots that some code offers. It ignores scopes, so it may find too many.
import { isClass, keyOf, propertyOf, textOf, walk } from '../run/probe/syntax.mjs'

const EMIT_METHODS = new Set(['emit', 'parallel', 'serial', 'bail', 'waterfall'])
const EVENT_NAME = /^[a-z][\w-]*(\/[\w-]+)+$/
const lastName = (node) => node?.name ?? keyOf(node)
export const sorted = (names) => [...new Set(names)].sort()
const newFileScope = () => ({ constants: new Map(), instances: new Map(), imported: new Set() })
const addTo = (map, key, value) => (map.get(key) ?? map.set(key, new Set()).get(key)).add(value)

export class Offers {
  constants = new Map()
  classes = new Map()
  subclasses = new Map()
  // The members that are put on a class's prototype afterwards.
  prototypeMembers = new Map()
  // In these lists, a name is a string, or it describes the constant that holds the string.
  provided = []
  sent = []
  declared = []
  injected = []
  mentioned = new Set()
  file = newFileScope()

  read(program) {
    const owners = []
    this.file = newFileScope()
    walk(program, (node, parent, depth) => {
      while (owners.length && owners.at(-1).depth >= depth) owners.pop()
      if (isClass(node)) owners.push(this.readClass(node, parent, depth))
      else this.readNode(node, owners.at(-1))
    })
  }

  readClass(node, parent, depth) {
    const members = new Set(node.body.body.filter((member) => !member.static).map(keyOf))
    const base = lastName(node.superClass)
    const open = Boolean(node.superClass) && !base
    const shape = { name: node.id?.name ?? parent.id?.name, base, members, depth, open }
    addTo(this.classes, shape.name, shape)
    addTo(this.subclasses, shape.base, shape)
    return shape
  }

  readNode(node, owner) {
    const text = textOf(node)
    if (text !== undefined) {
      if (text.length < 80 && EVENT_NAME.test(text)) this.mentioned.add(text)
    } else if (node.type === 'VariableDeclarator') this.readDeclaration(node)
    else if (node.type === 'ImportSpecifier') this.file.imported.add(node.local.name)
    else if (node.type === 'CallExpression') this.readCall(node, owner)
    else if (node.type === 'NewExpression' && node.callee.name === 'Proxy' && owner) owner.open = true
    else if (node.type === 'AssignmentExpression' && node.left.object?.type === 'ThisExpression' && owner) {
      owner.members.add(keyOf(node.left))
      owner.open ||= keyOf(node.left) === undefined
    } else if (node.type === 'AssignmentExpression' && keyOf(node.left.object) === 'prototype') {
      addTo(this.prototypeMembers, lastName(node.left.object.object), keyOf(node.left))
    } else if (node.type === 'Property' && keyOf(node) === 'children') {
      const slots = node.value.properties ?? []
      this.declared.push(...slots.map((slot) => (slot.computed ? this.nameFrom(slot.key) : keyOf(slot))))
    } else if (node.type === 'PropertyDefinition' && node.static && keyOf(node) === 'provide') {
      this.provided.push({ name: this.nameFrom(node.value), shape: owner })
    }
  }

  readDeclaration({ id, init }) {
    const listed = (key) => (init.elements ?? []).map((entry) => textOf(propertyOf(entry, key)))
    if (textOf(init) !== undefined)
      for (const known of [this.constants, this.file.constants]) addTo(known, id.name, textOf(init))
    else if (init?.type === 'NewExpression') addTo(this.file.instances, id.name, lastName(init.callee))
    else if (init && id.name === 'inject') this.injected.push(...(init.elements ?? []).map(textOf))
    // The host has catalogues of its own API, but they are incomplete.
    else if (init && id.name === 'EVENT_API') this.sent.push(...listed('name'))
    else if (init && id.name === 'CLIENT_SLOT_API') this.declared.push(...listed('key'))
    else if (init && id.name === 'SERVICE_API')
      this.provided.push(...listed('key').map((name) => ({ name, listed: true })))
  }

  readCall({ callee, arguments: [first, second] }, owner) {
    const method = lastName(callee)
    if (callee.type === 'Super') this.provided.push({ name: this.nameFrom(second), shape: owner })
    else if (method === 'provide') {
      const shape = second?.type === 'ThisExpression' ? owner : undefined
      this.provided.push({ name: this.nameFrom(first), shape, value: this.valueShape(second) })
    } else if (EMIT_METHODS.has(method)) this.sent.push(this.nameFrom(first), this.nameFrom(second))
    else if (callee.object?.name === 'Object' && first?.type === 'ThisExpression' && owner) {
      if (textOf(second) === undefined) owner.open = true
      else owner.members.add(textOf(second))
    }
  }

  names(name) {
    if (typeof name !== 'object') return name ? [name] : []
    const { constant, file, member } = name
    return [...((member || file.imported.has(constant) ? this.constants : file.constants).get(constant) ?? [])]
  }

  nameFrom(node) {
    const constant = lastName(node)
    const member = /^[A-Z]/.test(keyOf(node) ?? '')
    return textOf(node) ?? (constant ? { constant, file: this.file, member } : undefined)
  }

  valueShape(node) {
    if (node?.type === 'ObjectExpression')
      return node.properties.every(keyOf) ? { keys: node.properties.map(keyOf) } : null
    return node?.type === 'NewExpression' ? { made: lastName(node.callee) } : { variable: node?.name, file: this.file }
  }

  // Gives each service's members, or null if some are unknown. Those of base classes and subclasses count too.
  services(anyClass = false) {
    const found = new Map()
    for (const { name, shape, value, listed } of this.provided) {
      if (shape && value === undefined && !anyClass && !this.isService(shape)) continue
      for (const service of this.names(name)) {
        const members = listed ? [] : this.membersProvided(shape, value)
        const known = found.get(service) ?? { members: new Set(), seen: false, open: false }
        for (const member of members ?? []) known.members.add(member)
        found.set(service, { members: known.members, seen: known.seen || !listed, open: known.open || !members })
      }
    }
    // A service such as remote.goals shows as a member of `remote`, and is made at run time.
    for (const name of this.injected)
      if (name?.includes('.') && found.has(name.split('.')[0])) found.get(name.split('.')[0]).open = true
    const listOf = ({ members, seen, open }) => (open || !seen ? null : [...members].filter(Boolean))
    return new Map([...found].map(([name, service]) => [name, listOf(service)]))
  }

  membersProvided(shape, value) {
    return shape ? this.membersOf([shape]) : (value?.keys ?? this.membersOf(this.classesOf(value)))
  }

  classesOf(value) {
    const names = value?.made ? [value.made] : [...(value?.file?.instances.get(value.variable) ?? [])]
    return names.flatMap((name) => [...(this.classes.get(name) ?? [])])
  }

  related(shapes, next) {
    const found = new Set(shapes)
    for (const shape of found) for (const other of next(shape) ?? []) found.add(other)
    return [...found]
  }

  withBases(shapes) {
    return this.related(shapes, ({ base }) => base && this.classes.get(base))
  }

  isService(shape) {
    return this.withBases([shape]).some(({ base }) => /Service/.test(base))
  }

  membersOf(shapes) {
    const family = this.withBases(this.related(shapes, ({ name }) => name && this.subclasses.get(name)))
    const hasKnownBase = ({ base }) => !base || base === 'Service' || this.classes.has(base)
    const isKnown = (shape) => shape.name === 'Service' || (!shape.open && hasKnownBase(shape))
    if (!family.length || !family.every(isKnown)) return null
    const ownMembers = ({ name, members }) => [...members, ...(this.prototypeMembers.get(name) ?? [])]
    return ['ctx', 'name', ...family.flatMap(ownMembers)]
  }

  events() {
    return sorted(this.sent.flatMap((name) => this.names(name)).filter((name) => EVENT_NAME.test(name)))
  }

  slots() {
    return sorted(this.declared.flatMap((name) => this.names(name)))
  }
}
