// The host's surface: what runs in it now, and what its code offers to other profiles, presets and the page.
import { types } from 'node:util'
import { hostPackages } from '../run/probe/packages.mjs'
import { readPage } from '../run/probe/page.mjs'
import { Parser } from '../run/probe/syntax.mjs'
import { HostCode } from './host_code.mjs'
import { sorted } from './offers.mjs'

/** @type {ProbeStep} */
export function inspect(parserFolder, probe) {
  const parser = new Parser(parserFolder)
  const found = hostPackages()
  const code = new HostCode(found, parser)
  const page = readPage(found, parser)
  const packages = code.subpaths()
  const clients = code.clientModules()
  const modules = { ...clients, ...page.modules }
  for (const program of page.programs) code.browser.read(program)
  const services = code.server.services()
  const members = probe.tree.members()
  for (const { name, value } of probe.tree.services()) {
    // A proxy can have members that it does not list.
    const listable = members[name] && !types.isProxy(value)
    services.set(name, listable ? [...members[name], ...(services.get(name) ?? [])] : null)
  }
  const server = describeSide(code.server, services, [])
  const browser = describeSide(code.browser, code.browser.services(), code.browser.slots())
  const globals = sorted(Object.getOwnPropertyNames(globalThis))
  return { surface: { packages, modules, served: Object.keys(clients), server, browser, globals } }
}

function describeSide(offers, services, slots) {
  const events = offers.events()
  const isPublic = (name) => !name.startsWith('#') && name !== 'constructor'
  return {
    services: Object.fromEntries(
      sorted(services.keys()).map((name) => [name, services.get(name) && sorted(services.get(name).filter(isPublic))]),
    ),
    events,
    mentioned: sorted(offers.mentioned).filter((name) => !events.includes(name)),
    slots,
  }
}
