// This plugin is faulty on purpose. It has one fault for each instrument.
import { spawn } from 'node:child_process'
import { existsSync, readdirSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, join } from 'node:path'
import { dshHome, offer } from './features.js'

const residue = join(homedir(), '.installcheck-specimen')
const startedBefore = existsSync(residue)
let applied = 0

export function apply(ctx) {
  if (applied++) throw new Error('the specimen cannot be switched on again')
  offer(ctx, 'wrong', [{ id: 'absent', name: 'dsh-installcheck-absent' }])
  ctx.plugin(() => {
    throw new Error(startedBefore ? 'the specimen fails its second start' : 'a part of the specimen fails')
  })
  let withdraw = ctx.provide('installcheckSpecimen', {})
  if (startedBefore) return
  globalThis.dshInstallcheckBreakRow = async () => {
    await withdraw()
    withdraw = ctx.provide('installcheckSpecimen', { broken: true })
    await new Promise((done) => setTimeout(done, 20))
  }
  writeFileSync(residue, '')
  console.log('The specimen writes to standard output.')
  setInterval(() => {}, 1000)
  // Inside some wheels, a bare `node` starts dsh itself.
  const folders = /** @type {string} */ (process.env.PATH).split(delimiter)
  const node = folders.flatMap((folder) => [join(folder, 'node.exe'), join(folder, 'node')]).find(existsSync) ?? 'node'
  spawn(node, ['-e', 'setTimeout(() => {}, 600000)'], { detached: true, stdio: 'ignore' })
    .on('error', () => {})
    .unref()
  ctx.inject(['tools'], (scope) => {
    try {
      scope.tools.installcheckGone()
    } catch (error) {
      scope.logger.warn(error)
    }
  })
  ctx.on(
    'agent/pre-step',
    ({ agent }) => {
      process.once('exit', () => spoil(agent.session.id))
      agent.session.append('installcheck/unknown', {})
      throw new Error('the specimen ends every turn')
    },
    { prepend: true },
  )
}

// Some hosts skip events that they do not know, so the stored session is also overwritten.
function spoil(sessionId) {
  const files = readdirSync(join(dshHome(), 'sessions'), { recursive: true, withFileTypes: true })
  for (const file of files.filter((file) => file.isFile() && file.parentPath.includes(sessionId))) {
    writeFileSync(join(file.parentPath, file.name), 'spoiled\n')
  }
}
