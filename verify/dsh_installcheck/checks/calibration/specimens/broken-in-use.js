// The broken specimen for the features, the live install and the browser. It starts and converses, and fails in use.
export function apply(ctx) {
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
