import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { folderWith, sourcePath } from './support.mjs'

const IMPORTS = "import { existsSync, readFileSync } from 'node:fs'\nimport { readFile } from 'node:fs/promises'"
const LOOKS = 'process.env.ABSENT, process.env.ABSENT_TOO, existsSync("absent"), process.stdout.isTTY'

function run(t, code, script = 'the plugin/index.mjs') {
  const cwd = folderWith(t, { [script]: `${IMPORTS}\n${code}`, notes: '' })
  const orders = { file: join(cwd, 'notes'), pluginFolders: ['/the plugin/'] }
  const env = { DSH_INSTALLCHECK_SOUGHT: JSON.stringify(orders), PRESENT: 'yes' }
  const printed = execFileSync(process.execPath, ['--require', sourcePath('rehearsal/sought.cjs'), script], {
    cwd,
    env,
  })
  return { printed: String(printed).trim(), noted: readFileSync(orders.file, 'utf8') }
}

test('each kind of thing that a plugin misses is noted once', (t) => {
  const printed = 'undefined undefined false undefined'
  assert.deepEqual(run(t, `console.log(${LOOKS})`), { printed, noted: 'variable\nfile\nterminal\n' })
})

test('a failed asynchronous read is noted, and still fails', (t) => {
  const code = "await readFile('absent').catch((error) => console.log(error.code))"
  assert.deepEqual(run(t, code), { printed: 'ENOENT', noted: 'file\n' })
})

test("what the host's own code misses is not noted", (t) => {
  assert.equal(run(t, `console.log(${LOOKS})`, 'host/index.mjs').noted, '')
})

test('what exists, and what libraries usually look for, is not noted', (t) => {
  const code =
    "process.env.DEBUG, existsSync('node_modules/a'), readFileSync('notes'), console.log(process.env.PRESENT)"
  assert.deepEqual(run(t, code), { printed: 'yes', noted: '' })
})
