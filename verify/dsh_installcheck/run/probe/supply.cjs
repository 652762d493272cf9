// Some builds of the host lack a package that one of their own rows imports, and their page waits for that row.
// Node runs this before the host. It answers such an import with a module whose exports exist and do nothing.
// A single-file build replaces the functions of fs later, so they are not taken out of it here.
const fs = require('node:fs')
const { registerHooks } = require('node:module')
const { fileURLToPath } = require('node:url')

const missing = JSON.parse(process.env.DSH_INSTALLCHECK_SUPPLY ?? '[]')

function namesImported(specifier, importer) {
  const source = fs.readFileSync(fileURLToPath(importer), 'utf8')
  const statements = [...source.matchAll(/import\s*\{([^}]*)\}\s*from\s*["']([^"']+)["']/g)]
  return statements.filter((one) => one[2] === specifier).flatMap((one) => one[1].match(/(?<=^\s*|,\s*)\w+/g) ?? [])
}

registerHooks({
  resolve(specifier, context, next) {
    // A plugin that imports the package must still fail, as it does for its users.
    const importer = context.parentURL ?? ''
    if (!missing.includes(specifier) || !importer.split('/node_modules/').at(-1)?.startsWith('@deepseek-ai/'))
      return next(specifier, context)
    try {
      return next(specifier, context)
    } catch {
      const exports = namesImported(specifier, importer).map((name) => `export class ${name} extends Error {}`)
      return { shortCircuit: true, url: `data:text/javascript,${encodeURIComponent(exports.join('\n'))}` }
    }
  },
})
