// What the tests share. The packages of this folder stand in for the parser that the product fetches.
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Parser } from '../../verify/dsh_installcheck/run/probe/syntax.mjs'

export const PARSER_FOLDER = dirname(fileURLToPath(import.meta.url))
export const parser = new Parser(PARSER_FOLDER)
export const sourcePath = (name) => join(PARSER_FOLDER, '..', '..', 'verify', 'dsh_installcheck', name)

// Writes the files into a folder that is removed after the test. An object is written as JSON.
export function folderWith(t, files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'installcheck-js-')))
  t.after(() => rmSync(folder, { recursive: true }))
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content))
  }
  return folder
}

// Starts a server on loopback until the test ends, and returns its origin.
export async function serve(t, handler) {
  const server = createServer(handler).listen(0, '127.0.0.1')
  t.after(() => server.close())
  await once(server, 'listening')
  return `http://127.0.0.1:${server.address().port}`
}

// The probe's timers do not keep a process alive, so a test that waits for them needs a timer that does.
export function keepAlive(t) {
  const timer = setInterval(() => {}, 1000)
  t.after(() => clearInterval(timer))
}

// Returns the JSON payloads of a stream of server-sent events.
export const payloadsOf = (stream) => [...stream.matchAll(/^data: (\{.*)$/gm)].map(([, json]) => JSON.parse(json))
