// Lets the driver run a timer before its time, since a tour is over long before many are due.
;(() => {
  const watch = window.dshInstallcheck
  const SHORTEST_MS = 200
  /** @type {Map<number, {text: string, run: () => void}>} */
  const pending = new Map()
  const { setTimeout, clearTimeout } = window

  for (const name of ['setTimeout', 'setInterval']) {
    const start = window[name]
    window[name] = (callback, ms, ...values) => {
      if (typeof callback !== 'function' || !(ms >= SHORTEST_MS)) return start(callback, ms, ...values)
      const run = () => {
        if (name === 'setTimeout') window.clearTimeout(id)
        callback(...values)
      }
      const id = start(run, ms)
      pending.set(id, { text: String(callback), run })
      return id
    }
  }
  // Either function clears both kinds.
  window.clearTimeout = window.clearInterval = (/** @type {Untyped} */ id) => {
    pending.delete(id)
    clearTimeout(id)
  }

  watch.timers = () => [...pending].map(([id, { text }]) => [id, text])
  watch.runTimers = (ids) => {
    for (const id of ids) setTimeout(() => pending.get(id)?.run())
  }
})()
