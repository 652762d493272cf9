// A part that plays a scenario's turns. Several topics order it, through run/conversation.py.
import { appendFileSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import * as zlib from 'node:zlib'
import { holds, reopen, Turn } from './turn.mjs'

const ZSTD_MAGIC = 0xfd2fb528

export async function inspect({ reopens, turns, stored, requestText, logText }, probe) {
  const { host } = probe
  const found = { reopened: {}, turns: [] },
    played = [],
    open = new Set()
  for (const sessionId of reopens) {
    found.reopened[sessionId] = await reopen(probe, sessionId)
    open.add(sessionId)
  }
  const start = async (sessionId) => {
    if (!stored || open.size) return host.sessions.create(sessionId)
    host.storeSession(sessionId, linesOf(readFileSync(stored)))
    return host.sessions.resume(sessionId)
  }
  for (const { session, calls, ...script } of turns) {
    const turn = new Turn(probe, session, { ...script, calls: () => calls })
    const seen = await turn.play(open.has(session) ? undefined : () => start(session))
    open.add((probe.sessionId = session))
    played.push(turn)
    found.turns.push({ ...seen, remembered: holds(turn.requests, script.remembers ?? '') })
    if (seen.ended !== 'completed' && !script.failure) break
  }
  const requests = played.flatMap((turn) => turn.requests),
    events = played.flatMap((turn) => turn.events)
  for (const [name, lines] of Object.entries({ requests, events })) {
    for (const line of lines) appendFileSync(join(probe.folder, `${name}.jsonl`), `${JSON.stringify(line)}\n`)
  }
  found.requestText = requestText.map((text) =>
    holds(
      requests.map(({ body }) => body),
      text,
    ),
  )
  found.logText = logText.map((text) => holds(events, text))
  found.offered = [...new Set(requests.flatMap(({ body }) => body.tools.map((tool) => (tool.function ?? tool).name)))]
  return { script: { ...found, format: probe.sessionId && host.sessionFormat(probe.sessionId) } }
}

// A log as dsh stores it is a run of zstd frames, and Node unpacks one at a time. An exported log is plain.
function linesOf(bytes) {
  const parts = []
  while (bytes.length >= 4 && bytes.readUInt32LE() === ZSTD_MAGIC) {
    const { buffer, engine } = zlib.zstdDecompressSync(bytes, { info: true })
    parts.push(buffer)
    bytes = bytes.subarray(engine.bytesWritten)
  }
  return new TextDecoder()
    .decode(Buffer.concat([...parts, bytes]))
    .split(/\r?\n/)
    .filter((line) => line.trim())
}
