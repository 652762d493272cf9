window.__ModuleLoader__.load({
  id: 'dsh-installcheck-specimen',
  factory(require) {
    const primitives = require('@deepseek-ai/dsh-client-ui-primitives')
    require('@deepseek-ai/installcheck-missing')
    return {
      inject: ['slots', 'locale', 'installcheckMissing'],
      apply(ctx) {
        ctx.locale.register(primitives.Button, primitives.Tooltip, primitives.installcheckMissing)
        ctx.locale.installcheckMissing()
        setTimeout(installcheckUndefined, document.title.length)
        for (const event of ['connection/reset', 'locale/change', 'locale/installcheck-missing'])
          ctx.on(event, () => {})
        for (const slot of ['conversation.view', 'settings.section', 'settings.installcheck-missing'])
          ctx.slots.inject(slot, () => {})
      },
    }
  },
})
