"""Imitations of releases that no registry here serves: the real npm host, behind a launcher that alters it."""

import json

from tests.support.plugins import write_folder

BATCH_CALLS = """
const { default: Tools } = await load('dsh-tools'), execute = Tools.prototype.execute
Tools.prototype.execute = async function ({ calls, signal }) {
  const one = async ({ id, name, arguments: text }) => (
    { result: await execute.call(this, { callId: id, name, arguments: JSON.parse(text), signal }) })
  return { results: await Promise.all(calls.map(one)) }
}
"""
NO_CALL_WORKS = """
const { default: Tools } = await load('dsh-tools')
Tools.prototype.execute = async () => { throw new Error('use a tool executor plugin') }
"""
# The host's own code still reads it, so it throws for the probe alone.
NO_ROOT = """
const { Context } = await load('cordis'), ROOT = Symbol.for('cordis.root')
Object.defineProperty(Context.prototype, 'root', {
  set(root) { Object.defineProperty(this, ROOT, { value: root }) },
  get() {
    const callers = new Error().stack.split('\\n').slice(2).filter((line) => !/Reflect\\.get|Object\\.get /.test(line))
    if (callers[0].includes('dsh_installcheck')) throw new Error('cannot get property "root"')
    return this[ROOT]
  },
})
"""
IGNORES_OVERLAYS = """
if (process.argv.includes('--patch')) process.argv.splice(process.argv.indexOf('--patch'), 2)
"""
# From 0.2.2-rc.4, the loader logs a row whose options are not valid, and starts its siblings.
VALIDATES_ROWS = """
const { EntryGroup } = await load('cordis-plugin-loader'), create = EntryGroup.prototype.create
EntryGroup.prototype.create = async function (options) {
  if (typeof options.disabled === 'number') return this.ctx.logger.error(new Error('invalid entry options'))
  return create.call(this, options)
}
"""
# In 0.2.2, the page's table holds a call for each module. Here one of them hides its exports altogether.
WRAPS_PAGE_MODULES = r"""
const fs = require('node:fs'), read = fs.readFileSync
const wrap = (entry, id, value) => `"${id}":wrapped("${id}",${id.endsWith('ui-slots') ? 'hidden()' : value})`
fs.readFileSync = (file, ...rest) => (/dsh-web-frontend.*index-.*js$/.test(file) && rest[0] === 'utf8'
  ? read(file, ...rest).replace(/"(@deepseek-ai\/[\w-]+)":([\w$]+)(?=[,}])/g, wrap)
  : read(file, ...rest))
require('node:module').syncBuiltinESMExports()
"""
# A bundle for which `refusal(manifest)` gives a reason is not added, and is skipped where it is installed already.
_ADMISSION = """
globalThis.admits = (dir, name, adding) => {
  const file = `${dir}/node_modules/${name}/package.json`, { existsSync, readFileSync } = require('node:fs')
  const reason = existsSync(file) && refusal(JSON.parse(readFileSync(file)))
  if (reason) console.error(`dsh: ${adding ? 'installation rejected' : `skipping profile bundle "${name}"`}: ${reason}`)
  return reason && adding ? process.exit(1) : !reason
}
require('node:module').registerHooks({ load(url, context, next) {
  const loaded = next(url, context)
  if (!url.endsWith('/dsh-app-boot/lib/index.js')) return loaded
  const source = String(loaded.source)
    .replace('.map((packageName) => {', '.filter((name) => admits(dir, name))$&')
    .replace('function writeProfileManifest(dir, manifest) {',
      '$& manifest.dsh.profile.bundles.forEach((name) => admits(dir, name, true));')
  return { ...loaded, source }
} })
"""
# From 0.2.2-rc.1.
CHECKS_PLATFORMS = f"""
const refusal = ({{ dsh }}) => dsh.bundle.platforms?.includes(process.platform) === false && 'Error: other system'
{_ADMISSION}"""
# 0.1.7 weighs the peers, whatever engines.dsh says.
CHECKS_PEERS_ALONE = f"""
function refusal({{ name, version, peerDependencies = {{}} }}) {{
  const fits = (range) => require('semver').satisfies('0.1.0-rc.8', range, {{ includePrerelease: true }})
  const reason = `is incompatible with dsh 0.1.7: peerDependencies ${{JSON.stringify(peerDependencies)}}`
  return !Object.values(peerDependencies).every(fits) && `Plugin ${{name}}@${{version}} ${{reason}}`
}}
{_ADMISSION}"""


def imitation(folder, real_dsh, *changes, **manifest):
    """Gives the value for --host. It depends on the real host, so that a sandbox shows that too."""
    launcher = f"""
    import {{ createRequire }} from 'node:module'
    process.argv[1] = createRequire(import.meta.url).resolve('./node_modules/real-dsh/lib/bin.js')
    const require = createRequire(createRequire(process.argv[1]).resolve('@deepseek-ai/dsh-base'))
    const load = (name) => import(require.resolve(`@deepseek-ai/${{name}}`))
    {"".join(changes)}
    await import('./node_modules/real-dsh/lib/bin.js')
    """
    package = {"name": "@deepseek-ai/dsh", "type": "module", "dependencies": {"real-dsh": "*"}, **manifest}
    write_folder(folder, {"package.json": json.dumps(package), "bin.js": launcher})
    (folder / "node_modules").mkdir()
    (folder / "node_modules" / "real-dsh").symlink_to(real_dsh.resolve().parents[1])
    return f"path:{folder}/bin.js"
