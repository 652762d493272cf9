import assert from 'node:assert/strict'
import { once } from 'node:events'
import { get } from 'node:https'
import { join } from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { cluesIn } from '../../verify/dsh_installcheck/checks/features/clues.mjs'
import { search } from '../../verify/dsh_installcheck/checks/features/explorer.mjs'
import { comparedWith, isAllowed, variationsOf } from '../../verify/dsh_installcheck/checks/features/inputs.mjs'
import { Lore } from '../../verify/dsh_installcheck/checks/features/lore.mjs'
import { requestsIn } from '../../verify/dsh_installcheck/checks/features/sent.mjs'
import { FAILURES, failEveryService } from '../../verify/dsh_installcheck/checks/features/services.mjs'
import { Arguments } from '../../verify/dsh_installcheck/run/probe/arguments.mjs'
import { isFixed } from '../../verify/dsh_installcheck/run/probe/fixed.mjs'
import { parseFile } from '../../verify/dsh_installcheck/run/probe/programs.mjs'
import { describeEscaped } from '../../verify/dsh_installcheck/run/probe/thrown.mjs'
import { folderWith, PARSER_FOLDER, serve } from './support.mjs'

const programOf = (t, source) => parseFile(join(folderWith(t, { 'a.js': source }), 'a.js'), PARSER_FOLDER)
const sources = (readme) => ({ made: new Arguments(PARSER_FOLDER, 'session', '/cwd'), lore: new Lore(readme) })

// Runs the search over functions that each return the name of the code that they reached.
function explored(handlers, mostCalls, next = () => []) {
  const features = Object.keys(handlers).map((name) => ({ kind: 'tool', name, first: [0], next }))
  const [calls, seen, steps] = [[], new Set(), search(features, mostCalls)]
  for (let step = steps.next(); !step.done; ) {
    const { feature, input, service } = step.value
    const reached = `${feature.name} ${handlers[feature.name](input, service)}`
    calls.push(reached)
    step = steps.next({ isNew: seen.size < seen.add(reached).size, offline: reached.endsWith('offline') })
  }
  return calls
}

test('a refused call is made again after others, and what removes things comes last', () => {
  let isReady = false
  const handlers = { clear: () => 'done', add: () => (isReady ? 'added' : 'refused'), init: () => (isReady = true) }

  assert.deepEqual(explored(handlers, 99).slice(0, 4), ['add refused', 'init true', 'clear done', 'add added'])
})

test('the search follows new code, ends without any, and keeps to its count', () => {
  const next = (input) => [{ input: input + 1, rank: 2 }]
  const guesses = () => Array.from({ length: 50 }, (_, input) => ({ input, rank: 2 }))

  assert.ok(explored({ deep: (input) => Math.min(input, 9) }, 99, next).includes('deep 9'))
  assert.equal(explored({ flat: () => 'same' }, 99, guesses).length, 8)
  assert.equal(explored({ endless: (input) => input }, 30, next).length, 31)
  assert.equal(explored({ one: () => 1, other: () => 1 }, 0, next).length, 2)
})

test('a call that wanted a service meets each failure', () => {
  const calls = explored({ asks: (_input, service) => service ?? 'offline' }, 99)

  assert.deepEqual(
    calls.slice(1, 7),
    Object.keys(FAILURES).map((failure) => `asks ${failure}`),
  )
})

test('the values of an argument are those with which the code compares it, under any name', (t) => {
  const program = programOf(
    t,
    `const MODES = new Set(['fast', 'slow']), TABLE = { daily: 1 }, LIST = 'list'
    function run(input) {
      const { mode: how } = input, verb = String(input.action ?? '').trim()
      if (!MODES.has(how) || input.other === 'unrelated' || typeof input.count !== 'number') return
      switch (verb) { case 'add': case LIST: return TABLE[input.level] }
    }`,
  )

  const found = ['mode', 'action', 'level', 'count'].map((name) => comparedWith(name, cluesIn(program)))

  assert.deepEqual(found, [['fast', 'slow'], ['add', 'list'], ['daily'], [1]])
})

test("an argument takes another call's id, the README's example and what a refusal asks for", () => {
  const known = sources('Call it with `zone: "eu-west"`.')
  const schema = { properties: { taskId: { type: 'string' }, zone: { type: 'string' }, note: { type: 'string' } } }
  known.lore.learn({}, undefined, 'Opened task t-41 for you.')

  const result = { ok: false, answer: 'note is required, and must be one of: red, blue', clues: [] }
  const inputs = variationsOf(schema, {}, result, known).map(({ input }) => JSON.stringify(known.lore.fill(input)))

  for (const wanted of ['{"taskId":"t-41"}', '{"zone":"eu-west"}', '{"note":"blue"}'])
    assert.ok(inputs.includes(wanted), wanted)
})

test('an input that a description rules out is not allowed', () => {
  const action = { type: 'string', description: 'add | list' }
  const schema = { properties: { action, text: { type: 'string' } }, required: ['action'] }
  const allowed = (input) => isAllowed(schema, input, sources())

  assert.equal(allowed({ action: 'add', text: 'anything' }), true)
  assert.equal(allowed({ action: 'sample', text: 'anything' }), false)
  assert.equal(allowed({ action: 'add' }), false)
})

test("the page's requests are read from its code", (t) => {
  const program = programOf(
    t,
    `const BASE = '/notes'
    fetch(BASE + '/save', { method: 'PUT', body: JSON.stringify({ kind: 'draft', text }) })
    rpc.call(BASE, 'list', { all: true })
    React.createElement('div', { id: 'a' })`,
  )

  assert.deepEqual(requestsIn(program), [
    { texts: ['/notes/save'], method: 'PUT', body: { kind: 'draft', text: undefined } },
    { texts: ['/notes', 'list'], method: undefined, body: { all: true } },
  ])
})

test('a TypeError is fixed only if neither input nor state can have caused it', async (t) => {
  const bodies = {
    'path.joinAll(input)': true,
    "const headers = {}; headers.append('a')": true,
    'Object.grouped.by': true,
    '[].at(0).name': true,
    'input.a.b': false,
    '({ input }).input.a.b': false,
    'state.a.b': false,
    'const made = {}; made.a.b': false,
    "process.env.NO_SUCH.split('.')": false,
    "path.parse('a').b.c": false,
  }
  const functions = Object.keys(bodies).map((body) => `(input) => { ${body} }`)
  const source = `import path from 'node:path'\nconst state = {}\nexport default [\n${functions.join(',\n')}]`
  const module = await import(pathToFileURL(join(folderWith(t, { 'a.mjs': source }), 'a.mjs')).href)

  const found = module.default.map((handler) => {
    try {
      return handler({})
    } catch (error) {
      return isFixed(describeEscaped(error), PARSER_FOLDER)
    }
  })

  assert.deepEqual(found, Object.values(bodies))
})

test('outside requests of every client get the failure, and those to this machine do not', async (t) => {
  const origin = await serve(t, (_request, response) => response.setHeader('connection', 'close').end('real'))
  const restore = await failEveryService('answers 429')
  t.after(restore)

  const [response] = await once(get('https://service.invalid/a'), 'response')
  response.resume()

  assert.equal(response.statusCode, 429)
  for (const scheme of ['http', 'https']) assert.equal((await fetch(`${scheme}://service.invalid/`)).status, 429)
  assert.equal(await (await fetch(origin)).text(), 'real')
})

test('a cut connection begins as an answer', async (t) => {
  t.after(await failEveryService('cuts the connection'))

  const response = await fetch('https://service.invalid/', { method: 'POST', body: '{}' })

  await assert.rejects(response.text(), /terminated/)
})

test('a pattern for a path gives a path that it matches', (t) => {
  const source = String.raw`(path) => [/^\/notes\/([^/]+)\/(pin|unpin)\/?$/.exec(path), /^\/page\/\d+$/, /^a\/b/]`

  const values = cluesIn(programOf(t, source)).map(({ value }) => value)

  assert.deepEqual(values.filter(Boolean).sort(), ['/notes/‹id›/pin', '/page/‹id›'])
})
