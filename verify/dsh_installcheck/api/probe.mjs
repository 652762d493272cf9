// The host's surface: what runs in it now, and what its code offers to other profiles, presets and the page.
import { types } from 'node:util'
import { hostPackages } from '../run/probe/packages.mjs'
import { readPage } from '../run/probe/page.mjs'
import { Parser } from '../run/probe/syntax.mjs'
import { HostCode } from './host_code.mjs'
import { sorted } from './offers.mjs'

export function inspect(parserFolder, probe) {
  const parser = new Parser(parserFolder),
    found = hostPackages(),
    code = new HostCode(found, parser),
    page = readPage(found, parser)
  const packages = code.subpaths(),
    modules = { ...code.clientModules(), ...page.modules }
  for (const program of page.programs) code.browser.read(program)
  const services = code.server.services(),
    members = probe.tree.members()
  for (const { name, value } of probe.tree.services()) {
    // A proxy answers to names that it does not list.
    services.set(
      name,
      members[name] && !types.isProxy(value) ? [...members[name], ...(services.get(name) ?? [])] : null,
    )
  }
  return {
    surface: {
      packages,
      modules,
      server: half(code.server, services, []),
      browser: half(code.browser, code.browser.services(), code.browser.slots()),
    },
  }
}

function half(offers, services, slots) {
  const events = offers.events(),
    isPublic = (name) => !name.startsWith('#') && name !== 'constructor'
  return {
    services: Object.fromEntries(
      sorted(services.keys()).map((name) => [name, services.get(name) && sorted(services.get(name).filter(isPublic))]),
    ),
    events,
    mentioned: sorted(offers.mentioned).filter((name) => !events.includes(name)),
    slots,
  }
}
