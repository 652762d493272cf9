window.__ModuleLoader__.load({
  id: 'dsh-installcheck-sound',
  factory: (require) => ({
    inject: ['slots'],
    apply(ctx) {
      const { createElement, useEffect, useState } = require('react')
      const onClick = () => fetch('/installcheck-specimen').then(() => console.error('A logged error is no fault.'))
      function Field() {
        const [value, setValue] = useState('')
        const ask = async (headers) => setValue(await (await fetch('/installcheck-setting', { headers })).text())
        useEffect(() => void ask({}).catch(() => {}), [])
        return createElement('input', {
          value,
          onChange: ({ target }) => ask({ 'x-setting': target.value }).catch(() => {}),
        })
      }
      const Page = () =>
        createElement('p', null, createElement(Field), createElement('button', { onClick }, 'It is sound.'))
      // A page of the settings is there even without a session.
      const view = { name: 'settings.section', id: 'installcheck-specimen', order: 90, label: () => 'Specimen' }
      ctx.slots.inject(view.name, () => ctx.slots.register(view, Page))
    },
  }),
})
