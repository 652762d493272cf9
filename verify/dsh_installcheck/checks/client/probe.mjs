import { Script } from 'node:vm'
import { describeError } from '../../run/probe/errors.mjs'

const BROWSER_GLOBALS = [
  'document',
  'navigator',
  'location',
  'history',
  'localStorage',
  'sessionStorage',
  'customElements',
  'HTMLElement',
  'Element',
  'CSS',
  'matchMedia',
  'addEventListener',
  'fetch',
  'console',
  'setTimeout',
  'setInterval',
  'queueMicrotask',
  'requestAnimationFrame',
  'performance',
  'crypto',
  'MutationObserver',
  'ResizeObserver',
]

/** @type {ProbeStep} */
export async function inspect(packageName, probe) {
  const web = await probe.web()
  const manifest = /__DSH_BOOT__(?:"\])? = (\{.*?\});?\s*<\/script>/s.exec(web.page.body)
  const found = { pageStatus: web.page.status, hasManifest: Boolean(manifest) }
  const entry = manifest && JSON.parse(manifest[1]).entries.find(({ id }) => id === packageName)
  if (!entry) return { client: found }
  const { status, body } = await web.request(entry.url)
  return { client: { ...found, listed: true, status, ...(status === 200 && registrations(body)) } }
}

// Run a bundle's top level, where it registers itself, against a browser that does nothing.
function registrations(source) {
  let script
  try {
    script = new Script(source)
  } catch (error) {
    return { syntaxError: describeError(error) }
  }
  // biome-ignore lint/complexity/useArrowFunction: `new` works on a proxy only if its target is a constructor.
  const inert = new Proxy(function () {}, {
    get: (_, key) => (key === Symbol.toPrimitive ? () => '' : inert),
    set: () => true,
    apply: () => inert,
    construct: () => inert,
  })
  const registered = []
  /** @type {Record<string, unknown>} */
  const window = Object.fromEntries(BROWSER_GLOBALS.map((name) => [name, inert]))
  Object.assign(window, { window, self: window, URL, TextEncoder, TextDecoder })
  window.__ModuleLoader__ = { load: (module) => void registered.push(String(module?.id)) }
  try {
    script.runInNewContext(window, { timeout: 10_000 })
    return { registered }
  } catch (error) {
    return { registered, threw: describeError(error) }
  }
}
