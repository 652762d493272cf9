// The host's own packages and session logs. Read from inside, since a wheel keeps its files in the executable.
import { existsSync, readFileSync, readdirSync, realpathSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describeError } from './tree.mjs'

const SCOPE = '@deepseek-ai'
const TEXT_FILE = /\.([cm]?[jt]s|json|ya?ml|css|html)$/

// Each of the host's scoped packages, with its folder.
export function hostPackages() {
  const found = new Map()
  const scan = (parent) => {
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
    scan((folder = dirname(folder)))
    // Above the outermost node_modules lies the user's machine, not the host.
    if (found.size && !folder.includes('node_modules')) break
  }
  return found
}

export async function readSeam({ package: specifier, export: exported, text }, tree) {
  const packages = hostPackages()
  const name = specifier.split('/').slice(0, 2).join('/')
  if (!packages.size) return { hasPackage: false, error: "the host's packages could not be listed" }
  if (!packages.has(name)) return { hasPackage: false }
  try {
    const found = exported ? exported in await tree.profile.import(specifier) : holdsText(packages.get(name), text)
    return { hasPackage: true, found }
  } catch (error) {
    return { hasPackage: true, error: error.code === 'ERR_PACKAGE_PATH_NOT_EXPORTED' ? '' : describeError(error) }
  }
}

function holdsText(folder, text) {
  return readdirSync(folder).filter((name) => name !== 'node_modules').some((name) => {
    const path = join(folder, name)
    if (statSync(path).isDirectory()) return holdsText(path, text)
    return TEXT_FILE.test(name) && readFileSync(path, 'utf8').includes(text)
  })
}

export async function readSessions(persistence) {
  const sessions = []
  for (const listed of await persistence.list()) {
    const { id, version } = listed.header ?? listed
    try {
      sessions.push({ id, version, events: await readEvents(persistence, id) })
    } catch (error) {
      sessions.push({ id, version, error: describeError(error) })
    }
  }
  return sessions
}

// Handles replaced load() in 0.1.5.
async function readEvents(persistence, id) {
  if (!persistence.open) return (await persistence.load(id)).events
  const handle = await persistence.open(id, 'read')
  try {
    return (await handle.read()).events
  } finally {
    await handle.close()
  }
}
