// The examples in a plugin's README.
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

const FENCED = /^```([\w-]*)[^\n]*\n(.*?)^```/gms
const COMMON =
  /^(|(ba|z|power)?sh(ell)?|console|cmd|te?xt|ya?ml|toml|ini|json.?|[jt]sx?|\w+script|md|markdown|diff|css|html|http)$/i
const MOST_BLOCKS = 3

/** @param {string} folder */
export const readmeIn = (folder) =>
  existsSync(join(folder, 'README.md')) ? readFileSync(join(folder, 'README.md'), 'utf8') : ''

/** Lists the blocks of code in a language of the plugin's own, which it may draw when a reply has one. */
export const ownBlocksIn = (readme) =>
  [...readme.matchAll(FENCED)]
    .flatMap(([block, language]) => (COMMON.test(language) ? [] : block))
    .slice(0, MOST_BLOCKS)

/** Lists the blocks of code that hold a JSON object. */
export const objectsIn = (readme) =>
  [...readme.matchAll(FENCED)].flatMap(([, , code]) => {
    try {
      return code.trim().startsWith('{') ? JSON.parse(code) : []
    } catch {
      return []
    }
  })
