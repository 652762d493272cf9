// Both halves of a plugin, from its entry files to a list of uses.
import { Parser } from '../../run/probe/syntax.mjs'
import { Offers, sorted } from '../offers.mjs'
import { Files } from './files.mjs'
import { Flow } from './flow.mjs'
import { Guards } from './guards.mjs'
import { Places } from './places.mjs'
import { Program } from './program.mjs'
import { unportableStarts } from './spawns.mjs'

const MOST_PLACES = 5
const NAME_LIMIT = 200

export function readPlugin(task) {
  const parser = new Parser(task.parser),
    files = new Files(task),
    places = new Places(files)
  const uses = new Map(),
    own = {}
  let read = 0
  for (const side of ['server', 'browser']) {
    const program = new Program(side, files, parser),
      guards = new Guards(),
      flow = new Flow(program, guards)
    for (const entry of task.entries.filter((one) => one.side === side)) flow.enter(entry)
    flow.finish()
    const all = [...flow.uses.map((use) => ({ ...use, ...guards.of(use) })), ...unportableStarts(flow.starts, guards)]
    for (const use of all
      .filter(({ name, owner }) => name.length + owner.length < NAME_LIMIT)
      .sort((one, other) => one.node.start - other.node.start)) {
      const facts = {
        side,
        ...identity(use),
        guarded: Boolean(use.guarded),
        loads: Boolean(use.loads),
        needs: (use.needs ?? []).map(identity),
      }
      const key = JSON.stringify(facts),
        { at } = uses.get(key) ?? uses.set(key, { ...facts, at: [] }).get(key)
      if (at.length < MOST_PLACES) at.push(...places.of(use.node).filter((place) => !at.includes(place)))
    }
    own[side] = offered(program, flow)
    read += program.modules.length
  }
  if (uses.size > task.limits.uses) files.unread.set('the code', `it has more than ${task.limits.uses} different uses`)
  return {
    uses: [...uses.values()].slice(0, task.limits.uses),
    ...own,
    files: read,
    unread: Object.fromEntries(files.unread),
  }
}

const identity = ({ kind, owner, name }) => ({ kind, owner, name })

// What the plugin brings itself, it does not need from the host.
function offered(program, flow) {
  const offers = new Offers()
  for (const { ast } of program.modules) offers.read(ast)
  const services = Object.fromEntries(
    sorted([...offers.services(true).keys(), ...flow.provided])
      .filter((name) => name.length < 80)
      .map((name) => [name, null]),
  )
  return {
    services,
    events: offers.events(),
    slots: program.side === 'browser' ? offers.slots() : [],
    mentioned: sorted(flow.assigned),
  }
}
