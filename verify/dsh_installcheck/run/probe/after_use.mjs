// Opens the conversations that a used home holds, as the page does when they are clicked.
import { outcomeOf } from './errors.mjs'
import { within } from './timing.mjs'

const MOST_SESSIONS = 12

/** @type {ProbeStep} */
export async function afterTurns({ prefix }, { host, task }) {
  async function openAll() {
    // Newer hosts list a snapshot around each header.
    const ids = ((await host.get('sessionPersistence')?.list()) ?? []).map((one) => (one.header ?? one).id)
    for (const id of ids
      .filter((one) => one.startsWith(prefix))
      .sort()
      .slice(0, MOST_SESSIONS))
      await host.sessions.history(id)
  }
  return { opened: await outcomeOf(() => within(task.stallMs, openAll)) }
}
