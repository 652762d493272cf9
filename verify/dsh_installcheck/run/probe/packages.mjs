// Finds the host's packages. Only code inside the host can, because a wheel keeps its files in the executable.
import { existsSync, readdirSync, realpathSync } from 'node:fs'
import { dirname, join } from 'node:path'

const SCOPE = '@deepseek-ai'

// Maps the name of each of the host's scoped packages to its folder.
export function hostPackages() {
  const found = new Map()
  const scan = (/** @type {string} */ parent) => {
    const scope = join(parent, 'node_modules', SCOPE)
    for (const name of existsSync(scope) ? readdirSync(scope) : []) {
      if (found.has(`${SCOPE}/${name}`)) continue
      found.set(`${SCOPE}/${name}`, join(scope, name))
      scan(join(scope, name))
    }
  }
  // realpath fails on the files inside a wheel's executable.
  let folder = process.pkg ? process.argv[1] : realpathSync(process.argv[1])
  while (folder !== dirname(folder)) {
    folder = dirname(folder)
    scan(folder)
    // Above the outermost node_modules lies the user's machine, not the host.
    if (found.size && !folder.includes('node_modules')) break
  }
  return found
}
