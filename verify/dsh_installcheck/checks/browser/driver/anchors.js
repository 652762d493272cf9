// Notes the elements that code looks for and those that it makes, with the stack that tells whose code it is.
;(() => {
  const watch = window.dshInstallcheck
  const MOST_KEPT = 2000
  /** @type {Map<string, {error: Error, misses: number, found: boolean}>} */
  const sought = new Map()
  /** @type {Map<Element, Error>} */
  const made = new Map()
  const { querySelector } = Document.prototype

  function watchCalls(prototype, name, listener) {
    const method = prototype[name]
    prototype[name] = function (...given) {
      const result = method.apply(this, given)
      listener(given[0], result)
      return result
    }
  }

  function noteSearch(selector, result) {
    if (!sought.has(selector) && sought.size < MOST_KEPT)
      sought.set(selector, { error: new Error(), misses: 0, found: false })
    const search = sought.get(selector)
    if (!search) return
    if (result instanceof NodeList ? result.length : result) search.found = true
    else search.misses++
  }

  if (!watch.plugins.length) return
  for (const { prototype } of [Document, Element])
    for (const name of ['querySelector', 'querySelectorAll']) watchCalls(prototype, name, noteSearch)
  watchCalls(Document.prototype, 'getElementById', (id, result) => noteSearch(`#${id}`, result))
  // With a view, a plugin has added something, and React makes thousands of elements.
  watchCalls(
    Document.prototype,
    'createElement',
    (_tag, element) => watch.viewOfEntry.size || made.set(element, new Error()),
  )

  const applies = ({ selectorText, cssRules }) =>
    selectorText
      ? querySelector.call(document, selectorText.replace(/::[\w-]+/g, '') || '*')
      : [...(cssRules ?? [])].some(applies)
  function shows(element) {
    try {
      return element.isConnected && (element.localName !== 'style' || applies(element.sheet))
    } catch {
      // A style sheet may have selectors that a search cannot.
      return true
    }
  }

  watch.anchors = () => ({
    sought: [...sought].map(([selector, { error, ...rest }]) => ({ selector, stack: error.stack, ...rest })),
    made: [...new Set([...made].filter(([element]) => shows(element)).map(([, { stack }]) => stack))],
  })

  // Counts how often each word stands in the scripts and styles that the page has loaded.
  watch.occurrences = async (words) => {
    const addresses = performance.getEntriesByType('resource').map(({ name }) => name)
    const own = addresses.filter((one) => one.startsWith(location.origin) && /\.(m?js|css)\b/.test(one))
    const texts = await Promise.all([location.href, ...new Set(own)].map(async (one) => (await fetch(one)).text()))
    return words.map((word) => texts.reduce((sum, text) => sum + text.split(word).length - 1, 0))
  }
  performance.setResourceTimingBufferSize(MOST_KEPT)
})()
