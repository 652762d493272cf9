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
      function Field() {
        const [value, setValue] = useState('')
        const ask = async (headers) => setValue(await (await fetch('/installcheck-setting', { headers })).text())
        useEffect(() => void ask({}).catch(() => {}), [])
        return createElement('input', {
          value,
          onChange: ({ target }) => ask({ 'x-setting': target.value }).catch(() => {}),
        })
      }
      show('settings.section', 'forgets', Field)
      const card = { name: 'settings.plugin.item', key: 'installcheck-unserved' }
      ctx.slots.inject(card.name, () => ctx.slots.register(card, () => null))
      for (let tries = 0; tries < 3; tries++) document.querySelector('[data-installcheck-nowhere]')
      for (const path of ['/installcheck-specimen', '/api/installcheck-absent']) fetch(path)
      const hidden = `[data-slot="conversation.input.model"] button { display: none }
        @media (max-width: 1000px) { [data-slot="conversation.composer.bar"] > * { display: none } }`
      const style = createElement('style', null, hidden)
      show('shell.overlay', 'hides', () => style)
    },
  }),
})
