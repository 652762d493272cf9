// Watches React through the hook that it offers to its developer tools: which views are on screen, and render loops.
;(() => {
  const watch = window.dshInstallcheck
  const PERFORMED_WORK = 1
  // An animation renders at most once in a frame. A loop renders as fast as it can, or each time from its own effect.
  // A burst of the host's events renders like that too, but soon ends.
  const LOOP = { commits: 200, ms: 1300, chained: 100, lastsMs: 1000, pauseMs: 250 }
  const roots = new Set()
  const times = []
  let chained = 0
  let fastSince = Infinity
  let scheduledAnother = false
  let looping = false
  let missed = 0
  watch.changed = performance.now()

  const childrenOf = function* (fiber) {
    for (let child = fiber.child; child; child = child.sibling) yield child
  }

  // The host renders each slot entry through a component that has the entry among its props.
  const entryAt = (fiber) => (fiber.memoizedProps?.entry?.component ? fiber.memoizedProps.entry : undefined)

  watch.viewAround = (fiber) => {
    for (let outer = fiber; outer; outer = outer.return)
      if (entryAt(outer)) return watch.viewOfEntry.get(entryAt(outer))
    return undefined
  }

  function* justRendered(fiber) {
    for (const child of childrenOf(fiber)) {
      if (typeof child.type === 'function' && child.flags & PERFORMED_WORK) yield child
      if (child.child !== child.alternate?.child) yield* justRendered(child)
    }
  }

  const isPausing = () => performance.now() - times.at(-1) > LOOP.pauseMs

  function onCommit(_renderer, root) {
    roots.add(root)
    if (looping) return
    const hasPaused = isPausing()
    watch.changed = performance.now()
    chained = scheduledAnother ? chained + 1 : 0
    scheduledAnother = root.pendingLanes !== 0
    const earlier = times.push(watch.changed) > LOOP.commits ? times.shift() : -Infinity
    const isFast = chained >= LOOP.chained || watch.changed - earlier <= LOOP.ms
    fastSince = isFast && !hasPaused ? Math.min(fastSince, watch.changed) : Infinity
    if (watch.changed - fastSince < LOOP.lastsMs) return
    const rendered = [...justRendered(root.current)]
    const own = rendered.filter((fiber) => watch.viewAround(fiber) || !watch.isHosts(root))
    // Other views render now and then too, so this commit may not be one of the loop's.
    if (!own.length && ++missed < LOOP.chained) return
    looping = true
    const sources = own.slice(0, 5).map(({ type }) => String(type).slice(0, 300))
    watch.report({
      kind: 'loop',
      view: watch.viewAround(own[0])?.key ?? '',
      error: 'it renders again and again',
      sources,
    })
  }

  window.__REACT_DEVTOOLS_GLOBAL_HOOK__ = {
    supportsFiber: true,
    inject: () => 1,
    onCommitFiberRoot: onCommit,
    onPostCommitFiberRoot(_renderer, root) {
      scheduledAnother ||= root.pendingLanes !== 0
    },
  }

  watch.isHosts = (root) => Boolean(root?.containerInfo?.querySelector?.('[data-slot="root"]'))
  watch.isBusy = () => (chained > 3 || fastSince < Infinity) && !(looping || isPausing())

  function boxOf(fiber, box = { left: Infinity, top: Infinity, right: 0, bottom: 0 }) {
    const { stateNode: node } = fiber
    const rect = node instanceof Element && node.checkVisibility() ? node.getBoundingClientRect() : undefined
    if (rect?.width && rect.height && rect.bottom > 0 && rect.top < innerHeight) {
      for (const side of ['left', 'top']) box[side] = Math.min(box[side], rect[side])
      for (const side of ['right', 'bottom']) box[side] = Math.max(box[side], rect[side])
    } else for (const child of childrenOf(fiber)) boxOf(child, box)
    return box
  }

  // Marks the views that are mounted now, and gives the place on screen of each that has no picture yet.
  // While the host's notice to new users is open, a picture would show that instead.
  watch.look = (welcome) => {
    const boxes = {}
    const buttons = [...document.querySelectorAll('[role=dialog] button')]
    const hasNotice = buttons.some((button) => new RegExp(welcome).test(button.textContent.trim()))
    const pending = [...roots].map((root) => root.current)
    for (const fiber of pending) {
      pending.push(...childrenOf(fiber))
      const view = entryAt(fiber) && watch.viewOfEntry.get(entryAt(fiber))
      if (!view) continue
      view.shown = true
      const box = view.pictured || hasNotice ? undefined : boxOf(fiber)
      if (box?.right) [boxes[view.key], view.pictured] = [box, true]
    }
    return { views: watch.views(), boxes }
  }

  // Resolves once the page has been still for a moment. An animated page never is, so there is a limit.
  watch.settle = async (quietMs, limitMs) => {
    const began = performance.now()
    const watcher = new MutationObserver(() => (watch.changed = performance.now()))
    watcher.observe(document.body, { childList: true, subtree: true })
    const isStill = (now) =>
      now - Math.max(began, watch.changed) > quietMs || now - began > (watch.isBusy() ? 10 * limitMs : limitMs)
    do await new Promise((done) => setTimeout(done, 20))
    while (!isStill(performance.now()))
    watcher.disconnect()
  }
})()
