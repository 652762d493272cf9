// Reads both halves of a plugin, and lists its references to the host's API. The JSON calls them `uses`.
import { Parser } from '../../run/probe/syntax.mjs'
import { Offers, sorted } from '../offers.mjs'
import { compacting } from './compact.mjs'
import { Files } from './files.mjs'
import { Flow } from './flow.mjs'
import { Guards } from './guards.mjs'
import { Places } from './places.mjs'
import { Program } from './program.mjs'
import { unportableStarts } from './spawns.mjs'
import { unboundNames } from './unbound.mjs'

const MOST_PLACES = 5
const NAME_LIMIT = 200

// Gives the place in the source for each frame of a stack that has one. A frame is written as FILE:LINE:COLUMN.
export function placeFrames(task) {
  const places = new Places(new Files(task), task.directory)
  const placed = (frame) => {
    const [file, line, column] = frame.split(':')
    return [frame, places.original(file, line - 1, column - 1)]
  }
  return Object.fromEntries(task.frames.map(placed))
}

export function readPlugin(task) {
  const parser = new Parser(task.parser, compacting)
  const files = new Files(task)
  const places = new Places(files, task.directory)
  const distinct = new Map()
  const own = {}
  let filesRead = 0
  for (const side of ['server', 'browser']) {
    const program = new Program(side, files, parser)
    const guards = new Guards()
    const flow = new Flow(program, guards)
    for (const entry of task.entries.filter((one) => one.side === side)) flow.enter(entry)
    flow.finish()
    const references = [...flow.references, ...unportableStarts(flow.starts, guards)]
      .filter(({ name, owner }) => name.length + owner.length < NAME_LIMIT)
      .sort((one, other) => one.node.start - other.node.start)
    for (const reference of references) {
      const { kind, owner, name, node } = reference
      const { guarded, loads, needs = [] } = kind === 'program' ? reference : guards.of(reference)
      const flags = { guarded: Boolean(guarded), loads: Boolean(loads) }
      const facts = { side, kind, owner, name, ...flags, needs: needs.map(identity) }
      const key = JSON.stringify(facts)
      const { at } = distinct.get(key) ?? distinct.set(key, { ...facts, at: [] }).get(key)
      if (at.length < MOST_PLACES) at.push(...places.of(node).filter((place) => !at.includes(place)))
    }
    const placed = ([name, nodes]) => [
      name,
      [...new Set(nodes.slice(0, MOST_PLACES).flatMap((node) => places.of(node)))],
    ]
    const unbound = [...unboundNames(program, places)].filter(([name]) => name.length < NAME_LIMIT)
    own[side] = {
      ...offered(program, flow),
      unbound: Object.fromEntries(unbound.slice(0, task.limits.uses).map(placed)),
    }
    filesRead += program.modules.length
  }
  const limit = task.limits.uses
  if (distinct.size > limit) files.unread.set('the code', `it has more than ${limit} different uses`)
  const uses = [...distinct.values()].slice(0, limit)
  return { uses, ...own, files: filesRead, unread: Object.fromEntries(files.unread) }
}

const identity = ({ kind, owner, name }) => ({ kind, owner, name })

// Lists what the plugin provides itself, and so does not need from the host.
function offered(program, flow) {
  const offers = new Offers()
  for (const { ast } of program.modules) offers.read(ast)
  const names = sorted([...offers.services(true).keys(), ...flow.provided]).filter((name) => name.length < 80)
  const services = Object.fromEntries(names.map((name) => [name, null]))
  const slots = program.side === 'browser' ? offers.slots() : []
  const functions = Object.fromEntries(program.modules.map(({ name, functions }) => [name, functions]))
  return { services, events: offers.events(), slots, mentioned: sorted(flow.assigned), functions }
}
