import assert from 'node:assert/strict'
import { resolve } from 'node:path'
import { test } from 'node:test'
import { PromptWatch } from '../../verify/dsh_installcheck/checks/conversation/prompt_watch.mjs'
import { Arguments } from '../../verify/dsh_installcheck/run/probe/arguments.mjs'

const made = new Arguments({ task: { tools: import.meta.dirname } }, 'session-1')
const object = (properties, required = Object.keys(properties)) => ({ type: 'object', properties, required })
const text = { type: 'string' }

test('examples and defaults come first, and names decide the rest', () => {
  const schema = object({
    path: { ...text, default: 'given' },
    id: { ...text, examples: ['T-1'] },
    inputFile: text,
    outputDir: text,
    sessionId: text,
    count: { type: 'integer', minimum: 3 },
  })

  assert.deepEqual(made.variants(schema), [
    {
      path: 'given',
      id: 'T-1',
      inputFile: resolve('sample-folder/sample.txt'),
      outputDir: resolve('sample-folder'),
      sessionId: 'session-1',
      count: 3,
    },
  ])
})

test('each action of a tool gets a call, with the optional arguments too', () => {
  const schema = object({ action: { ...text, enum: ['add', 'list'] }, note: text }, ['action'])

  assert.deepEqual(made.variants(schema), [
    { action: 'add', note: 'sample' },
    { action: 'list', note: 'sample' },
  ])
  assert.deepEqual(made.variants(object({ note: text }, [])), [{}, { note: 'sample' }])
})

async function restless(section) {
  const service = Object.create({ assemble: async () => ({ sections: [{ name: 'own', text: section() }] }) })
  const watch = new PromptWatch({ original: () => service })
  for (let request = 0; request < 5; request++)
    watch.add([{ body: { system: (await service.assemble()).sections[0].text, messages: [], tools: [] } }])
  return watch.finish()
}

test('a prompt that holds the minute is restless, and one that holds the date or changes once is not', async () => {
  let calls = 0

  assert.deepEqual(await restless(() => String(new Date().getMinutes())), ['the section own of the system prompt'])
  assert.deepEqual(await restless(() => new Date().toISOString().slice(0, 10)), [])
  assert.deepEqual(await restless(() => String(calls++ > 2)), [])
})
