import assert from 'node:assert/strict'
import { resolve } from 'node:path'
import { test } from 'node:test'
import { PromptWatch } from '../../verify/dsh_installcheck/checks/conversation/prompt_watch.mjs'
import { Arguments } from '../../verify/dsh_installcheck/run/probe/arguments.mjs'
import { valuesIn } from '../../verify/dsh_installcheck/run/probe/prose.mjs'

const made = new Arguments(import.meta.dirname, 'session-1', process.cwd())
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

  assert.deepEqual(made.from(schema), {
    path: 'given',
    id: 'T-1',
    inputFile: resolve('sample-folder/sample.txt'),
    outputDir: resolve('sample-folder'),
    sessionId: 'session-1',
    count: 3,
  })
})

test('a description decides what a text is, and two free texts differ', () => {
  const described = (description) => ({ ...text, description })
  const schema = object({
    before: text,
    after: text,
    path: described('The directory whose files are counted.'),
    flags: described('Flags, such as "gi".'),
    day: described('YYYY-MM-DD'),
    code: { ...described('For example "not this".'), pattern: '^sample' },
  })

  assert.deepEqual(made.from(schema), {
    before: 'sample',
    after: 'sample after',
    path: resolve('sample-folder'),
    flags: 'gi',
    day: '2026-01-15',
    code: 'sample code',
  })
})

test('values are read from prose in both languages, and paths and apostrophes are none', () => {
  const offered = {
    "One of 'user', 'project' or 'daily'.": ['user', 'project', 'daily'],
    'level must be one of: low, high or max.': ['low', 'high', 'max'],
    '操作：add | list | remove': ['add', 'list', 'remove'],
    '可选值：fast、slow': ['fast', 'slow'],
    'A ticker, e.g. AAPL.': ['AAPL'],
    "The user's notes in ~/notes/today.md aren't read.": [],
  }

  for (const [prose, values] of Object.entries(offered)) assert.deepEqual(valuesIn(prose), values, prose)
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
