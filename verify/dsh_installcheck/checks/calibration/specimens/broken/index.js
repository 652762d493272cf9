// This plugin is faulty on purpose. It has one fault for each instrument.
import { spawn } from 'node:child_process'
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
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
  breakLongerConversations(ctx)
  if (startedBefore) return
  globalThis.dshInstallcheckBreakRow = async () => {
    await withdraw()
    withdraw = ctx.provide('installcheckSpecimen', { broken: true })
    await new Promise((done) => setTimeout(done, 20))
  }
  writeFileSync(residue, '')
  console.log('The specimen writes to standard output.')
  setInterval(() => {}, 1000)
  const kept = [Buffer.alloc(64 * 2 ** 20)]
  setInterval(() => kept.length < 200 && kept.push(Buffer.alloc(4 * 2 ** 20)), 200).unref()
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
    ({ agent }, next) => {
      if (!agent.id.endsWith('000000000001')) return next()
      process.once('exit', () => spoil(agent.session.id))
      agent.session.append('installcheck/unknown', {})
      throw new Error('the specimen ends the first turn')
    },
    { prepend: true },
  )
}

// The longer conversation fails in its third turn, its compaction, its fork and its turn after the restart.
function breakLongerConversations(ctx) {
  ctx.on('agent/pre-step', ({ agent, turn }, next) => {
    if (startedBefore) throw new Error('the specimen cannot resume')
    if (agent.session.header.parentSession) throw new Error('the specimen cannot fork')
    if (turn === 3) throw new Error('the specimen ends a later turn')
    return next()
  })
  ctx.on('session/event', (_session, { type, data }) => void (type === 'assistant/message' && data.usage.inputTokens))
  ctx.on('llm/stream', (request, next) => (request.purpose === 'compaction' ? request.absent.length : next()))
}

// Some hosts skip events that they do not know, so the stored session is also damaged.
function spoil(sessionId) {
  const files = readdirSync(join(dshHome(), 'sessions'), { recursive: true, withFileTypes: true })
  for (const file of files.filter((file) => file.isFile() && file.parentPath.includes(sessionId))) {
    const path = join(file.parentPath, file.name)
    const bytes = readFileSync(path)
    // The header is the first frame, and a host that cannot read it opens no other session either.
    const second = bytes.indexOf(bytes.subarray(0, 4), 4)
    if (second > 0) writeFileSync(path, bytes.fill(0, second, second + 4))
  }
}
