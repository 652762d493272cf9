// Runs in the page before the host's own scripts. It learns from the host's registries what the plugins contribute.
// The scripts of this folder share `window.dshInstallcheck`, which the driver starts with the plugins' names.
;(() => {
  const watch = window.dshInstallcheck
  /** @type {Map<object, Untyped>} The view that each of the plugins' slot entries stands for. */
  const viewOfEntry = new Map()
  const views = new Map()
  const awaited = new Set()
  const logged = []
  let root

  const ownerOf = (ctx) => watch.plugins.find((name) => name === ctx?.fiber?.entry?.options.name)
  // The loader wraps an error in one that names its entry by a random id.
  const describe = (error) =>
    error?.cause && error.message?.includes(error.cause.message)
      ? describe(error.cause)
      : { error: error?.message ? `${error.name}: ${error.message}` : String(error), stack: String(error?.stack ?? '') }

  function watchSlots(slots) {
    const prototype = Object.getPrototypeOf(slots[Symbol.for('cordis.original')] ?? slots)
    const { register, inject } = prototype
    prototype.register = function (options, ...rest) {
      const before = ownerOf(this.ctx) && [...this.entries(options.name)]
      const dispose = register.call(this, options, ...rest)
      const entry = before && this.entries(options.name).find((one) => !before.includes(one))
      const view = { slot: options.name, id: String(options.key ?? options.id ?? ''), keyed: 'key' in options }
      const key = `${view.slot} ${view.id}`
      if (entry) viewOfEntry.set(entry, views.get(key) ?? views.set(key, { ...view, key }).get(key))
      return dispose
    }
    // The host runs `contribute` as an effect once the slot is declared, and the order of loading varies by chance.
    // A throw fails the plugin's start if the slot was there first. Otherwise it only escapes, and the view is lost.
    prototype.inject = function (slot, contribute, ...rest) {
      const { ctx } = this
      if (!ownerOf(ctx)) return inject.call(this, slot, contribute, ...rest)
      awaited.add(slot)
      let hasWaited = false
      const watched = () => {
        try {
          return ctx.effect(contribute)
        } catch (error) {
          // The host itself drops this error, which means that the plugin is being unloaded.
          if (hasWaited && error?.code !== 'INACTIVE_EFFECT')
            watch.report({ kind: 'render', view: slot, ...describe(error) })
          throw error
        }
      }
      const dispose = inject.call(this, slot, watched, ...rest)
      hasWaited = true
      return dispose
    }
    slots.onEntryError((_slot, entry, error) => {
      const view = viewOfEntry.get(entry)
      if (view) view.shown = true
      watch.report({ kind: 'render', view: view?.key ?? '', sources: [String(entry.component)], ...describe(error) })
    })
  }

  // The page makes its root context itself, and extends it for each plugin.
  function seizeRoot({ Context }) {
    const { extend } = Context.prototype
    Context.prototype.extend = function (...meta) {
      Context.prototype.extend = extend
      root = this[Symbol.for('cordis.root')] ?? this.root
      const stop = root.on(
        'internal/service',
        (name, slots) => {
          if (name !== 'slots' || !slots) return
          stop()
          watchSlots(slots)
        },
        { global: true },
      )
      return extend.apply(this, meta)
    }
  }

  // In a sandbox the browser sees no network, and a newer page then does not connect even to its own host.
  Object.defineProperty(Navigator.prototype, 'onLine', { get: () => true })

  let facade
  Object.defineProperty(window, '__ModuleLoader__', {
    configurable: true,
    get: () => facade,
    set(value) {
      const { create } = value
      facade = value
      value.create = function (options) {
        const modules = create.call(this, options)
        modules.import('@deepseek-ai/cordis').then(seizeRoot)
        return modules
      }
    },
  })

  // The host only logs why a module could not be imported.
  const { error: log } = console
  console.error = (...values) => {
    if (logged.length < 100) logged.push(...values.filter((value) => value instanceof Error).map(describe))
    log.apply(console, values)
  }

  const ownRows = () =>
    [...(root?.get('loader')?.entries() ?? [])].filter(({ options }) => watch.plugins.includes(options.name))

  // The page does this when a user switches a plugin off.
  watch.unload = async () => {
    for (const { fiber } of ownRows()) Promise.resolve(fiber?.dispose()).catch(() => {})
    await watch.settle(40, 200)
  }

  const FAILED = 3
  function describeFiber(fiber, name) {
    const missing = Object.keys(fiber.inject).filter((service) => fiber.ctx.get(service) === undefined)
    if (fiber._error) return describe(fiber._error)
    return fiber.state === 0 && name ? { error: `${name} waits for the service ${missing.join(', ')}` } : undefined
  }

  // Lists why the plugins did not start. If the whole page failed and no plugin did, that is what the host logged.
  watch.startFailures = (pageFailed) => {
    const fibers = [...(root?.registry.values() ?? [])].flatMap((runtime) => [...runtime.fibers])
    const own = [
      ...ownRows().map(({ fiber, options: { name } }) =>
        fiber
          ? describeFiber(fiber, name)
          : (logged.find(({ error, stack }) => (error + stack).includes(name)) ?? {
              error: `${name} cannot be imported`,
            }),
      ),
      ...fibers.filter((fiber) => fiber.state === FAILED && ownerOf(fiber.ctx)).map((fiber) => describeFiber(fiber)),
    ].filter(Boolean)
    return own.length || !pageFailed ? own : logged
  }

  watch.viewOfEntry = viewOfEntry
  watch.views = () => {
    const absent = [...awaited].filter(
      (slot) => !root.get('slots')?.spec(slot) && ![...views.values()].some((view) => view.slot === slot),
    )
    return [...views.values(), ...absent.map((slot) => ({ slot, id: '', key: slot, absent: true }))]
  }
})()
