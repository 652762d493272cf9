// A row that uses a running dsh as a person does: it changes settings, talks, and opens conversations. Then dsh stops.
import { writeFileSync } from 'node:fs'
import { outcomeOf } from '../../verify/dsh_installcheck/run/probe/errors.mjs'
import { Host } from '../../verify/dsh_installcheck/run/probe/host.mjs'
import { Model } from '../../verify/dsh_installcheck/run/probe/model.mjs'

export function apply(ctx, orders) {
  globalThis.using ??= use(new Host(ctx), orders)
}

async function use(host, { port, out, settings = {}, says = [], opens = [] }) {
  new Model(port)
  await host.started()
  const seen = { said: [], opened: [] }
  for (const [section, values] of Object.entries(settings)) await host.get('settings').update(section, values)
  for (const id of opens) seen.opened.push(await outcomeOf(async () => void (await host.sessions.history(id))))
  for (const [id, text] of says) seen.said.push(await outcomeOf(() => say(host, id, text)))
  const rows = [...host.loader.entries()].filter((entry) => !entry.disabled && entry.fiber?.state !== 2)
  writeFileSync(out, JSON.stringify({ ...seen, inactive: rows.map((entry) => entry.options.id) }))
  host.exit()
  setTimeout(() => process.exit(0), 2000).unref()
}

async function say(host, id, text) {
  await host.sessions.create(id)
  const ended = new Promise((done) =>
    host.listen('session/event', (session, { type, data }) => session.id === id && type === 'turn/end' && done(data)),
  )
  await host.sessions.prompt(id, text)
  const { reason } = await ended
  await host.flush(id)
  return reason
}
