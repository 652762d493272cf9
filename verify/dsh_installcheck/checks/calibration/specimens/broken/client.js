// Outside a real browser, which has a user agent, it registers under a wrong name.
window.__ModuleLoader__.load({
  id: typeof navigator.userAgent === 'string' ? 'dsh-installcheck-broken' : 'dsh-installcheck-misnamed',
  factory: () => ({
    inject: ['slots'],
    apply(ctx) {
      function Page() {
        throw new Error("the specimen's page fails")
      }
      // A page of the settings is there even without a session.
      const view = { name: 'settings.section', id: 'installcheck-specimen', order: 90, label: () => 'Specimen' }
      ctx.slots.inject(view.name, () => ctx.slots.register(view, Page))
    },
  }),
})
