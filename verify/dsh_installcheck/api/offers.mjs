// The services, events and slots that a body of code offers. Names are matched without scopes, which errs towards more.
import { isClass, keyOf, propertyOf, textOf, walk } from '../run/probe/syntax.mjs'

const SENDS = new Set(['emit', 'parallel', 'serial', 'bail', 'waterfall'])
const EVENT_NAME = /^[a-z][\w-]*(\/[\w-]+)+$/
const lastName = (node) => node?.name ?? keyOf(node)
const addTo = (map, key, value) => (map.get(key) ?? map.set(key, new Set()).get(key)).add(value)

export class Offers {
  constants = new Map()
  classes = new Map()
  heirs = new Map()
  // The members that are put on a class's prototype afterwards.
  later = new Map()
  // Each name is a string, or a reference to a constant.
  provided = []
  sent = []
  declared = []
  injected = []
  mentioned = new Set()

  read(program) {
    const owners = []
    this.file = { constants: new Map(), instances: new Map(), imported: new Set() }
    walk(program, (node, parent, depth) => {
      while (owners.length && owners.at(-1).depth >= depth) owners.pop()
      if (isClass(node)) owners.push(this.readClass(node, parent, depth))
      else this.readNode(node, owners.at(-1))
    })
  }

  readClass(node, parent, depth) {
    const members = new Set(node.body.body.filter((member) => !member.static).map(keyOf))
    const shape = { name: node.id?.name ?? parent.id?.name, base: lastName(node.superClass), members, depth }
    shape.open = Boolean(node.superClass) && !shape.base
    addTo(this.classes, shape.name, shape)
    addTo(this.heirs, shape.base, shape)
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
      addTo(this.later, lastName(node.left.object.object), keyOf(node.left))
    } else if (node.type === 'Property' && keyOf(node) === 'children') {
      this.declared.push(
        ...(node.value.properties ?? []).map((slot) => (slot.computed ? this.reference(slot.key) : keyOf(slot))),
      )
    } else if (node.type === 'PropertyDefinition' && node.static && keyOf(node) === 'provide') {
      this.provided.push({ name: this.reference(node.value), shape: owner })
    }
  }

  readDeclaration({ id, init }) {
    const listed = (key) => (init.elements ?? []).map((entry) => textOf(propertyOf(entry, key)))
    if (textOf(init) !== undefined)
      for (const known of [this.constants, this.file.constants]) addTo(known, id.name, textOf(init))
    else if (init?.type === 'NewExpression') addTo(this.file.instances, id.name, lastName(init.callee))
    else if (init && id.name === 'inject') this.injected.push(...(init.elements ?? []).map(textOf))
    // The host's own catalogues, which are incomplete.
    else if (init && id.name === 'EVENT_API') this.sent.push(...listed('name'))
    else if (init && id.name === 'CLIENT_SLOT_API') this.declared.push(...listed('key'))
    else if (init && id.name === 'SERVICE_API')
      this.provided.push(...listed('key').map((name) => ({ name, listed: true })))
  }

  readCall({ callee, arguments: [first, second] }, owner) {
    const method = lastName(callee)
    if (callee.type === 'Super') this.provided.push({ name: this.reference(second), shape: owner })
    else if (method === 'provide') {
      this.provided.push({
        name: this.reference(first),
        shape: second?.type === 'ThisExpression' ? owner : undefined,
        value: this.valueShape(second),
      })
    } else if (SENDS.has(method)) this.sent.push(this.reference(first), this.reference(second))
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

  reference(node) {
    return (
      textOf(node) ??
      (node && lastName(node)
        ? { constant: lastName(node), file: this.file, member: /^[A-Z]/.test(keyOf(node) ?? '') }
        : undefined)
    )
  }

  valueShape(node) {
    if (node?.type === 'ObjectExpression')
      return node.properties.every(keyOf) ? { keys: node.properties.map(keyOf) } : null
    return node?.type === 'NewExpression' ? { made: lastName(node.callee) } : { variable: node?.name, file: this.file }
  }

  // Each with its members, or null if they cannot all be known. A service is one class, its bases and its heirs.
  services(anyClass = false) {
    const found = new Map()
    for (const { name, shape, value, listed } of this.provided) {
      if (shape && value === undefined && !anyClass && !this.isService(shape)) continue
      for (const service of this.names(name)) {
        const members = listed
          ? []
          : shape
            ? this.membersOf([shape])
            : (value?.keys ?? this.membersOf(this.classesOf(value)))
        const known = found.get(service) ?? { members: new Set(), seen: false, open: false }
        members?.forEach((member) => known.members.add(member))
        found.set(service, { members: known.members, seen: known.seen || !listed, open: known.open || !members })
      }
    }
    // A service such as remote.goals shows as a member of `remote`, and is made at run time.
    for (const name of this.injected)
      if (name?.includes('.') && found.has(name.split('.')[0])) found.get(name.split('.')[0]).open = true
    return new Map(
      [...found].map(([name, { members, seen, open }]) => [name, open || !seen ? null : [...members].filter(Boolean)]),
    )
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
    const family = this.withBases(this.related(shapes, ({ name }) => name && this.heirs.get(name)))
    const whole =
      family.length &&
      family.every(
        ({ open, base, name }) =>
          name === 'Service' || (!open && (!base || base === 'Service' || this.classes.has(base))),
      )
    return whole
      ? ['ctx', 'name', ...family.flatMap(({ name, members }) => [...members, ...(this.later.get(name) ?? [])])]
      : null
  }

  events() {
    return sorted(this.sent.flatMap((name) => this.names(name)).filter((name) => EVENT_NAME.test(name)))
  }

  slots() {
    return sorted(this.declared.flatMap((name) => this.names(name)))
  }
}

export const sorted = (names) => [...new Set(names)].sort()
