// Reads which of the plugin's functions have run, from the count that coverage.cjs started.

/** Gives the offset of each such function, by its file in the package. @param {string} plugin */
export function functionsRun(plugin) {
  const folder = `/node_modules/${plugin}/`
  /** @type {Record<string, number[]> | undefined} */
  let found
  // A session in the same thread answers at once, so this works in an exit hook too.
  globalThis.dshInstallcheckCoverage?.post('Profiler.takePreciseCoverage', (_error, coverage) => {
    found = {}
    for (const { url, functions } of coverage.result.filter(({ url }) => url.includes(folder))) {
      const file = decodeURIComponent(url.slice(url.lastIndexOf(folder) + folder.length).split('?')[0])
      found[file] = [...(found[file] ?? []), ...functions.filter(wasCalled).map(({ ranges }) => ranges[0].startOffset)]
    }
  })
  return found
}

/**
 * V8 also counts each file's top level and each class's field initialisers, which are no functions of the source.
 * @param {import('node:inspector').Profiler.FunctionCoverage} function_
 */
function wasCalled({ functionName, ranges: [{ count, startOffset }] }) {
  return count > 0 && !functionName.startsWith('<') && Boolean(functionName || startOffset)
}
