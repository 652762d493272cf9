window.__ModuleLoader__.load({
  id: 'dsh-example-weather',
  factory: () => ({
    apply(ctx) {
      const badge = document.createElement('div')
      badge.style.cssText = 'position: fixed; right: 12px; bottom: 12px; font-size: 12px'
      fetch('https://api.example.com/v1/weather')
        .then((response) => response.json())
        .then(({ temp }) => `${temp} degrees outside`, () => 'No forecast')
        .then((text) => (badge.textContent = text))
      ctx.effect(() => {
        document.body.append(badge)
        return () => badge.remove()
      })
    },
  }),
})
