import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'

const OFFLINE = fileURLToPath(new URL('../../verify/dsh_installcheck/run/probe/offline.cjs', import.meta.url))
// No name under .invalid exists, so nothing could be reached even if the refusal failed.
const SCRIPT = `
import { createSocket } from 'node:dgram'
import { lookup } from 'node:dns/promises'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { get } from 'node:https'
const server = createServer((_request, response) => response.end('here')).listen(0, 'localhost')
await once(server, 'listening')
const codes = await Promise.all([
  fetch('http://localhost:' + server.address().port).then((response) => response.text()),
  fetch('http://localhost.example.invalid/').catch((error) => error.cause.code),
  once(get('https://example.invalid/'), 'response').catch((error) => error.code),
  lookup('example.invalid').catch((error) => error.code),
  new Promise((done) => createSocket('udp4').send('x', 53, 'example.invalid', (error) => done(error.code))),
])
console.log(codes.join())
process.exit()`

test('connections to other machines are refused and counted, and loopback works', (context) => {
  const folder = mkdtempSync(join(tmpdir(), 'offline-'))
  context.after(() => rmSync(folder, { recursive: true }))
  const env = { DSH_INSTALLCHECK_REFUSED: join(folder, 'tally') }

  const printed = execFileSync(process.execPath, ['-r', OFFLINE, '--input-type=module', '-e', SCRIPT], { env })

  assert.equal(String(printed).trim(), 'here,ENETUNREACH,ENETUNREACH,EAI_AGAIN,ENETUNREACH')
  assert.equal(readFileSync(env.DSH_INSTALLCHECK_REFUSED, 'utf8'), '....')
})
