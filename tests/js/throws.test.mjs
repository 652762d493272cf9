import assert from 'node:assert/strict'
import { join } from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import '../../verify/dsh_installcheck/run/probe/preload.cjs'
import { describeFailure } from '../../verify/dsh_installcheck/run/probe/errors.mjs'
import { Throws } from '../../verify/dsh_installcheck/run/probe/throws.mjs'
import { folderWith, PARSER_FOLDER } from './support.mjs'

const FILE = 'node_modules/sample/index.mjs'

// Runs `body` as a handler of the plugin, and gives the throws that explain its answer.
async function explained(t, body, file = FILE) {
  const folder = folderWith(t, { [file]: `export async function handler() {\n${body}\n}` })
  const { handler } = await import(pathToFileURL(join(folder, file)).href)
  const watch = new Throws(['sample'], PARSER_FOLDER).watch()
  const answer = await handler().catch((error) => error.message)
  watch.stop()
  return watch.explaining(answer).map(({ error, deliberate, hidden }) => [error.split(':')[0], deliberate, hidden])
}

const QUOTED = ['TypeError', false, undefined]
const HIDDEN = ['TypeError', false, true]
const DELIBERATE = ['TypeError', true, undefined]
const CASES = {
  'a mistake that escapes': ["''.absent()", [QUOTED]],
  'an error that the code makes': ["throw new TypeError('give a ticket')", [DELIBERATE]],
  "a class of the plugin's own": ["class Bad extends TypeError {}; throw new Bad('give a ticket')", [DELIBERATE]],
  'a message that is quoted': ["try { ''.absent() } catch (e) { return JSON.stringify({ e: e.message }) }", [QUOTED]],
  'an apology': ["try { ''.absent() } catch { return 'Something went wrong.' }", [HIDDEN]],
  'an apology in Chinese': ["try { ''.absent() } catch { return '出错了，请重试' }", [HIDDEN]],
  'an apology of the caller': [
    "const inner = async () => { await 0; ''.absent() }\ntry { await inner() } catch { return 'That did not work.' }",
    [HIDDEN],
  ],
  "an apology in a promise's catch": ["return (async () => ''.absent())().catch(() => 'That did not work.')", [HIDDEN]],
  'a test for a feature': ["try { Deno.version } catch {}\nreturn 'This is Node.'", []],
  'a test that returns': ['const has = () => { try { Deno.x } catch { return false } }\nreturn String(has())', []],
  'a fallback for one field': [
    "let a; try { a = Deno.x } catch { a = 'not known' }\nreturn 'The runtime is of a kind that is ' + a + ' here.'",
    [],
  ],
}

for (const [name, [body, expected]] of Object.entries(CASES))
  test(`what explains an answer: ${name}`, async (t) => assert.deepEqual(await explained(t, body), expected))

test("a throw outside the plugin's code is not seen", async (t) => {
  assert.deepEqual(await explained(t, "''.absent()", 'node_modules/other/index.mjs'), [])
})

test('a failure keeps the class of its first cause, although the outer message has replaced it', () => {
  let cause
  try {
    cause.absent()
  } catch (error) {
    cause = error
  }
  const { error, thrown } = describeFailure(new Error(`failed: ${cause.message}`, { cause }))

  assert.doesNotMatch(error, /TypeError/)
  assert.match(thrown.error, /^TypeError: /)
})

const SWALLOWED = {
  'const read = () => JSON.prase("1")\ntry { read() } catch {}': 1,
  'await Promise.resolve().then(() => Object.key({})).catch(() => {})': 1,
  'try { Object.groupedBy([]) } catch {}': 0,
  'const read = (data) => data.a.b\ntry { read({}) } catch {}': 0,
  'const copy = () => navigator.clipboard.writeText("")\ntry { copy() } catch {}': 0,
  'const read = () => { throw new TypeError("x is not a function") }\ntry { read() } catch {}': 0,
}
for (const [body, count] of Object.entries(SWALLOWED))
  test(`a swallowed error is a mistake only if nothing can excuse it: ${body}`, async (t) => {
    const throws = new Throws(['sample'], PARSER_FOLDER)

    await import(pathToFileURL(join(folderWith(t, { [FILE]: body }), FILE)).href)

    assert.equal(throws.mistakes().length, count)
  })
