// This part plays a scenario's turns. Several topics ask for it, through run/conversation.py.
import { appendFileSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import * as zlib from 'node:zlib'
import { holds, reopen, Turn } from './turn.mjs'

const ZSTD_MAGIC = 0xfd2fb528

/** @type {ProbeStep} */
export async function inspect({ reopens, turns, stored, requestText, logText }, probe) {
  const { host } = probe
  /** @type {Record<string, Untyped>} */
  const found = { reopened: {}, turns: [] }
  const played = []
  const open = new Set()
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
    // A scenario that gives no usage gets the usual one. Null would mean that the model reports none.
    const turn = new Turn(probe, session, { ...script, usage: script.usage ?? undefined, calls: () => calls })
    const seen = await turn.play(open.has(session) ? undefined : () => start(session))
    probe.sessionId = session
    open.add(session)
    played.push(turn)
    found.turns.push({ ...seen, remembered: holds(turn.requests, script.remembers ?? '') })
    if (seen.ended !== 'completed' && !script.failure) break
  }
  const requests = played.flatMap((turn) => turn.requests)
  const events = played.flatMap((turn) => turn.events)
  for (const [name, lines] of Object.entries({ requests, events })) {
    for (const line of lines) appendFileSync(join(probe.folder, `${name}.jsonl`), `${JSON.stringify(line)}\n`)
  }
  const bodies = requests.map(({ body }) => body)
  found.requestText = requestText.map((text) => mentions(bodies, text))
  found.logText = logText.map((text) => mentions(events, text))
  found.offered = [...new Set(bodies.flatMap((body) => body.tools.map((tool) => (tool.function ?? tool).name)))]
  return { script: { ...found, format: probe.sessionId && host.sessionFormat(probe.sessionId) } }
}

// The text may be a part of a string, or of the JSON, such as `"count": 3`.
function mentions(lines, text) {
  const compact = text.replace(/("(?:[^"\\]|\\.)*")|\s+/g, '$1')
  return (
    holds(lines, text) ||
    lines.some((line) => [text, compact].some((form) => form && JSON.stringify(line).includes(form)))
  )
}

// A log as dsh stores it is a run of zstd frames, and Node unpacks one at a time. An exported log is plain.
function linesOf(bytes) {
  const parts = []
  while (bytes.length >= 4 && bytes.readUInt32LE() === ZSTD_MAGIC) {
    // @ts-expect-error: Node's types do not know that `info` changes the result.
    const { buffer, engine } = zlib.zstdDecompressSync(bytes, { info: true })
    parts.push(buffer)
    bytes = bytes.subarray(engine.bytesWritten)
  }
  const text = new TextDecoder().decode(Buffer.concat([...parts, bytes]))
  return text.split(/\r?\n/).filter((line) => line.trim())
}
