export const POLL_MS = 20
export const CALL_MS = 30_000

// The probe's own timers never keep the process alive, which would hide or fake a leak.
export const sleep = (/** @type {number} */ ms) => new Promise((done) => setTimeout(done, ms).unref())

/** @template T @param {number} ms @param {() => T} work */
export function within(ms, work) {
  const late = sleep(ms).then(() => Promise.reject(new Error(`no answer within ${Math.round(ms / 1000)} s`)))
  return Promise.race([(async () => work())(), late])
}
