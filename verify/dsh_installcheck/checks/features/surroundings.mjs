// Repeats calls that worked in workspaces that are odd, but real.
import { mkdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { layOutFiles } from '../../run/probe/arguments.mjs'
import { makeRepository } from './repository.mjs'

const MOST_CALLS = 12
const [NAME, LINK, LOCKED] = [
  'has a space and Chinese in its path',
  'holds a link to a file that is gone',
  'holds a folder that cannot be read',
]

export class Surroundings {
  first = process.cwd()

  /** @param {import('./scene.mjs').Scene} scene @param {(call: Untyped, workspace: string) => Promise<Untyped>} send */
  constructor(scene, send) {
    this.scene = scene
    this.send = send
  }

  /** Lists the calls that fail with one oddity, and work in a workspace that is as new and has none. */
  async failing(calls) {
    const found = []
    // An error that the plugin makes itself is its considered answer.
    const throws = ({ ok, throws }) => !ok && throws?.some(({ deliberate }) => !deliberate)
    try {
      const failed = (await this.tryIn([NAME, LINK, LOCKED], calls.slice(0, MOST_CALLS))).filter(throws)
      const suspects = (await this.tryIn([], failed)).filter(({ ok }) => ok)
      for (const oddity of [LINK, LOCKED, NAME]) found.push(...(await this.tryIn([oddity], suspects)).filter(throws))
    } finally {
      process.chdir(this.first)
    }
    return { found }
  }

  async tryIn(oddities, calls) {
    const results = []
    if (calls.length) await this.enter(oddities)
    for (const call of calls) results.push(await this.send(call, oddities.join(' and ')))
    return results
  }

  async enter(oddities) {
    const folder = `${this.first}-${this.scene.sessions.at(-1)}${this.scene.sessionCount}${oddities.includes(NAME) ? ' 我的 项目' : ''}`
    mkdirSync(folder)
    process.chdir(folder)
    makeRepository()
    layOutFiles()
    for (const place of [folder, this.scene.lore.fill(this.scene.made.folder)]) {
      if (oddities.includes(LINK)) symlinkSync(join(place, 'gone.md'), join(place, 'link.md'))
      if (oddities.includes(LOCKED)) mkdirSync(join(place, 'locked'), { mode: 0 })
    }
    await this.scene.openSession()
  }
}
