window.__ModuleLoader__.load({
  id: 'dsh-example-word-count',
  factory: () => ({
    apply(ctx) {
      const badge = document.createElement('div')
      badge.id = 'word-count'
      badge.style.cssText = 'position: fixed; right: 12px; bottom: 12px; z-index: 100; pointer-events: none'
      badge.style.fontSize = '12px'
      badge.textContent = '0 words'
      const update = ({ target }) => {
        badge.textContent = `${(target.value ?? target.textContent).split(/\s+/).filter(Boolean).length} words`
      }
      ctx.effect(() => {
        document.body.append(badge)
        document.addEventListener('input', update)
        return () => {
          document.removeEventListener('input', update)
          badge.remove()
        }
      })
    },
  }),
})
