// Outside a real browser, which has a user agent, it registers under a wrong name.
window.__ModuleLoader__.load({
  id: typeof navigator.userAgent === 'string' ? 'dsh-installcheck-broken' : 'dsh-installcheck-misnamed',
  factory: (require) => ({
    inject: ['slots'],
    apply(ctx) {
      const { createElement, useEffect, useState } = require('react')
      // The settings are there even without a session.
      const show = (name, id, component) => {
        const view = { name, id: `installcheck-${id}`, order: 90, label: () => `Specimen ${id}` }
        ctx.slots.inject(name, () => ctx.slots.register(view, component))
      }
      show('settings.section', 'throws', () => {
        throw new Error("the specimen's page fails")
      })
      show('settings.section', 'loops', function Loops() {
        const [state, setState] = useState(0)
        useEffect(() => setState(state + 1), [state])
        return null
      })
      show('settings.section', 'presses', () =>
        createElement('button', { onClick: (event) => event.absent() }, 'Press'),
      )
      for (const path of ['/installcheck-specimen', '/api/installcheck-absent']) fetch(path)
      const style = createElement('style', null, '[data-slot="conversation.input.model"] button { display: none }')
      show('shell.overlay', 'hides', () => style)
    },
  }),
})
