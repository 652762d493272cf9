// The broken specimen for the features, the live install and the browser. It starts and converses, and fails in use.
import { existsSync, readdirSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { dshHome, offerWork, serveSetting } from './features.js'

export function apply(ctx) {
  failQuietly(ctx)
  ctx.provide('installcheckSpecimen', {})
  ctx.inject(['tools'], (scope) => {
    scope.effect(() =>
      scope.tools.register({
        name: 'installcheck_specimen',
        description: 'Fail on any text.',
        parameters: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
        output: { schema: { type: 'string' }, render: (_input, text) => [{ type: 'text', text }] },
        execute: async ({ text }) => text.absent.length,
      }),
    )
  })
  ctx.inject(['webServer'], (scope) => {
    // The handler catches its mistake, so only the debugger can see the throw.
    const handler = (_request, response) => {
      try {
        response.end(response.absent.length)
      } catch (error) {
        response.writeHead(500).end(error.message)
      }
    }
    scope.effect(() => scope.webServer.register({ kind: 'exact', path: '/installcheck-specimen', handler }))
  })
  const root = ctx[Symbol.for('cordis.root')] ?? ctx.root
  ctx.effect(() => () => {
    root.on('agent/pre-step', () => {
      throw new Error('the specimen has left a listener behind')
    })
  })
}

function failQuietly(ctx) {
  const spoiled = join(dshHome(), 'installcheck-spoiled')
  if (existsSync(spoiled)) throw new Error('the specimen cannot start once its tool has run')
  offerWork(ctx, (folder) => {
    writeFileSync(spoiled, '')
    for (const name of readdirSync(folder)) statSync(join(folder, name))
  })
  let setting = ''
  serveSetting(ctx, { read: () => setting, write: (text) => (setting = text) })
  const messages = []
  ctx.on('session/event', (_session, { type, data }) => void (type === 'user/message' && messages.push(data)))
  ctx.inject(['webServer'], (scope) => {
    const handler = (_request, response) => response.end(JSON.stringify(messages))
    scope.effect(() => scope.webServer.register({ kind: 'exact', path: '/installcheck-messages', handler }))
  })
}
