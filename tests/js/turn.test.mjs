import assert from 'node:assert/strict'
import { EventEmitter } from 'node:events'
import { test } from 'node:test'
import { afterTurns } from '../../verify/dsh_installcheck/checks/conversation/first_use.mjs'
import { Throws } from '../../verify/dsh_installcheck/run/probe/throws.mjs'
import { reopen, Turn } from '../../verify/dsh_installcheck/run/probe/turn.mjs'
import { keepAlive } from './support.mjs'

// A probe whose host runs `agent` for each prompt.
function probeWith(t, agent, history = []) {
  keepAlive(t)
  const events = new EventEmitter()
  const emit = (type, data) => events.emit('session/event', { id: 's' }, { type, data })
  const ask = (tools) => probe.model.script({ body: { tools } })
  const gate = (phase, callId, kind) => events.listeners(`tools/${phase}`)[0]({ callId }, async () => ({ kind }))
  const prompt = async () => agent({ emit, ask, gate })
  const host = {
    listen(event, listener) {
      events.on(event, listener)
      return () => events.off(event, listener)
    },
    sessions: { create() {}, resume() {}, prompt, history: async () => history },
    onQuestion: () => () => {},
    provider: () => 'default',
    flush() {},
    cancel() {},
  }
  const probe = {
    host,
    model: {},
    tree: { alive: true, changed: 0 },
    task: { stallMs: 200 },
    throws: new Throws([], ''),
    callCount: 0,
    write() {},
  }
  return probe
}

const COMPLETED = { reason: { kind: 'completed' } }
const play = (probe) => new Turn(probe, 's', { reply: 'done', calls: () => [{ tool: 'count', result: '3' }] }).play()

test('a turn allows its own tool call, and records the result', async (t) => {
  const probe = probeWith(t, async ({ emit, ask, gate }) => {
    emit('request/header', { header: { config: { provider: 'scripted' } } })
    assert.equal(ask([]), undefined)
    const [{ id }] = ask([{ name: 'count' }]).calls
    assert.deepEqual(await gate('pre-execute', id, 'ask'), { kind: 'allow' })
    assert.deepEqual(await gate('pre-execute', 'another', 'ask'), { kind: 'ask' })
    await gate('execute', id)
    emit('tool/result', { id, message: { content: [{ text: '3 words' }] } })
    assert.deepEqual(ask([{ name: 'count' }]).calls, [])
    emit('turn/end', COMPLETED)
  })
  const calls = [{ tool: 'count', text: '3 words', isError: false, matched: true, refused: false }]
  const counts = { requestBytes: 28, requests: 2, asides: 1, unreached: [] }
  const expected = {
    session: 's',
    ended: 'completed',
    ...counts,
    provider: 'scripted',
    routed: true,
    calls,
    history: {},
  }
  assert.deepEqual(await play(probe), expected)
  assert.equal(probe.model.script, undefined)
})

for (const [ended, agent] of Object.entries({
  stalled: () => {},
  asks: ({ emit }) => emit('approval/asked', {}),
  error: () => Promise.reject(new Error('no agent')),
  endless: ({ ask }) => Array.from({ length: 21 }, () => ask([{ name: 'count' }])),
})) {
  test(`a turn can end as "${ended}"`, async (t) => {
    const turn = await play(probeWith(t, agent))
    assert.deepEqual([turn.ended, turn.provider, turn.routed], [ended, 'default', false])
  })
}

test("a history's shape ignores its text, but not its kinds of event", async (t) => {
  const reopened = (type, text) => reopen(probeWith(t, undefined, [{ type, text }]), 's', 'Hello')
  assert.deepEqual(await reopened('user', 'Hello, one'), await reopened('user', 'Hello, two'))
  assert.notEqual((await reopened('user', 'Hello')).shape, (await reopened('other', 'Hello')).shape)
  assert.equal((await reopened('user', 'Bye')).error, 'Error: its history is lost')
})

test("a first use does not call a plugin's tool that has the name of a harmless one", async (t) => {
  const firstUse = async (description, usual) => {
    const probe = probeWith(t, ({ ask, emit }) => {
      ask([{ name: 'job_list', description }, { name: 'get_goal' }])
      emit('turn/end', COMPLETED)
    })
    probe.host.presets = () => (usual ? ['standard', 'added'] : ['standard'])
    return (await afterTurns({ session: 's', usual }, probe)).use
  }
  const usual = await firstUse("the host's")
  const { turn, tried } = await firstUse("a plugin's", usual)
  assert.deepEqual([usual.turn.calls, turn.calls], [[{ tool: 'job_list' }], [{ tool: 'get_goal' }]])
  assert.deepEqual(tried, { added: {} })
})
