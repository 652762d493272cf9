window.__ModuleLoader__.load({
  id: 'dsh-installcheck-sound',
  factory: (require) => ({
    inject: ['slots'],
    apply(ctx) {
      function Page() {
        return require('react').createElement('p', null, 'The specimen is sound.')
      }
      // A page of the settings is there even without a session.
      const view = { name: 'settings.section', id: 'installcheck-specimen', order: 90, label: () => 'Specimen' }
      ctx.slots.inject(view.name, () => ctx.slots.register(view, Page))
    },
  }),
})
