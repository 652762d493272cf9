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


def imitation(folder, real_dsh, *changes, **manifest):
    """Gives the value for --host."""
    launcher = f"""
    import {{ createRequire }} from 'node:module'
    const require = createRequire(createRequire({json.dumps(str(real_dsh.resolve()))}).resolve('@deepseek-ai/dsh-base'))
    const load = (name) => import(require.resolve(`@deepseek-ai/${{name}}`))
    {"".join(changes)}
    await import({json.dumps(real_dsh.as_uri())})
    """
    package = {"name": "@deepseek-ai/dsh", "type": "module", **manifest}
    return f"path:{write_folder(folder, {'package.json': json.dumps(package), 'bin.js': launcher})}/bin.js"
