import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { describeError } from '../../run/probe/errors.mjs'
import { hostPackages } from '../../run/probe/packages.mjs'
import { pageFolder, readPage } from '../../run/probe/page.mjs'
import { Parser } from '../../run/probe/syntax.mjs'

const TEXT_FILE = /\.([cm]?[jt]s|json|ya?ml|css|html)$/
const TYPE_FILE = /(?<=")[^"*]+\.d\.[cm]?ts(?=")/g
const FOUND = { hasPackage: true, found: true }
const TYPES_NOT_SEARCHED = {
  hasPackage: true,
  error: 'its scripts lack the text, and this build of dsh has none of its type files to search',
}

/** @type {ProbeStep} */
export async function inspect({ wanted, parser }, probe) {
  const packages = hostPackages()
  const seams = []
  // The framework is built into the page too, but a seam on it refers to the server's copy.
  const isClient = (seam) => seam.package.includes('/dsh-client-')
  const inPage = wanted.some(isClient) ? readPage(packages, new Parser(parser)).modules : {}
  for (const seam of wanted) {
    const builtIn = isClient(seam) && Object.hasOwn(inPage, seam.package)
    if (builtIn) seams.push(readPageSeam(seam, inPage[seam.package], pageFolder(packages)))
    else seams.push(await readSeam(seam, packages, probe.host))
  }
  return { seams }
}

function readPageSeam({ export: exported, text }, names, folder) {
  if (exported && !names) return { hasPackage: true, error: "the page's bundler has hidden its exports" }
  if (exported) return { hasPackage: true, found: names.includes(exported) }
  return holdsText(folder, text) ? FOUND : TYPES_NOT_SEARCHED
}

async function readSeam({ package: specifier, export: exported, text }, packages, host) {
  const name = specifier.split('/').slice(0, 2).join('/')
  if (!packages.size) return { hasPackage: false, error: "the host's packages could not be listed" }
  if (!packages.has(name)) return { hasPackage: false }
  try {
    if (exported) return { hasPackage: true, found: exported in (await host.profile.import(specifier)) }
    if (holdsText(packages.get(name), text)) return FOUND
    return lacksItsTypes(packages.get(name)) ? TYPES_NOT_SEARCHED : { hasPackage: true, found: false }
  } catch (error) {
    return { hasPackage: true, error: error.code === 'ERR_PACKAGE_PATH_NOT_EXPORTED' ? '' : describeError(error) }
  }
}

// A wheel keeps each manifest, and none of the type files that it names.
function lacksItsTypes(folder) {
  const named = readFileSync(join(folder, 'package.json'), 'utf8').match(TYPE_FILE)
  return named !== null && !named.some((file) => existsSync(join(folder, file)))
}

function holdsText(folder, text) {
  return readdirSync(folder).some((name) => {
    if (name === 'node_modules') return false
    const path = join(folder, name)
    if (statSync(path).isDirectory()) return holdsText(path, text)
    return TEXT_FILE.test(name) && readFileSync(path, 'utf8').includes(text)
  })
}
