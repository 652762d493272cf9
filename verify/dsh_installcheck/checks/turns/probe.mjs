import { describeError } from '../../run/probe/errors.mjs'

export async function inspect(_orders, probe) {
  const persistence = probe.tree.root.get('sessionPersistence')
  const sessions = []
  for (const listed of await persistence.list()) {
    const { id, version } = listed.header ?? listed
    try {
      sessions.push({ id, version, events: await readEvents(persistence, id) })
    } catch (error) {
      sessions.push({ id, version, error: describeError(error) })
    }
  }
  return { sessions }
}

// Handles replaced load() in 0.1.5.
async function readEvents(persistence, id) {
  if (!persistence.open) return (await persistence.load(id)).events
  const handle = await persistence.open(id, 'read')
  try {
    return (await handle.read()).events
  } finally {
    await handle.close()
  }
}
