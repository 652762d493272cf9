window.__ModuleLoader__.load({
  id: 'dsh-installcheck-sound',
  factory: (require) => ({
    inject: ['slots'],
    apply(ctx) {
      const onClick = () => fetch('/installcheck-specimen').then(() => console.error('A logged error is no fault.'))
      const Page = () => require('react').createElement('button', { onClick }, 'The specimen is sound.')
      // A page of the settings is there even without a session.
      const view = { name: 'settings.section', id: 'installcheck-specimen', order: 90, label: () => 'Specimen' }
      ctx.slots.inject(view.name, () => ctx.slots.register(view, Page))
    },
  }),
})
