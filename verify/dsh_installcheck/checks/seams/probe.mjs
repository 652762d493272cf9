import { readFileSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { describeError } from '../../run/probe/errors.mjs'
import { hostPackages } from '../../run/probe/packages.mjs'

const TEXT_FILE = /\.([cm]?[jt]s|json|ya?ml|css|html)$/

export async function inspect(wanted, probe) {
  const seams = []
  for (const seam of wanted) seams.push(await readSeam(seam, probe.host))
  return { seams }
}

async function readSeam({ package: specifier, export: exported, text }, host) {
  const packages = hostPackages()
  const name = specifier.split('/').slice(0, 2).join('/')
  if (!packages.size) return { hasPackage: false, error: "the host's packages could not be listed" }
  if (!packages.has(name)) return { hasPackage: false }
  try {
    const found = exported ? exported in await host.profile.import(specifier) : holdsText(packages.get(name), text)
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
