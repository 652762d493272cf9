import assert from 'node:assert/strict'
import { test } from 'node:test'
import { describeError, describeFailure, outcomeOf } from '../../verify/dsh_installcheck/run/probe/errors.mjs'

test('a cause is added unless the message already quotes it', () => {
  const cause = new TypeError('inner')
  assert.equal(describeError(new Error('outer', { cause })), 'Error: outer (caused by TypeError: inner)')
  assert.equal(describeError(new Error('outer: inner', { cause })), 'Error: outer: inner')
})

test('values that are not errors are described too', () => {
  assert.deepEqual([null, undefined, 'text', { message: 'm' }].map(describeError), [
    'null',
    'undefined',
    'text',
    'Error: m',
  ])
})

test('a cycle of causes ends', () => {
  const first = new Error('first')
  first.cause = new Error('second', { cause: first })
  assert.equal(describeError(first), 'Error: first (caused by Error: second)')
})

test('the number of causes and the length are limited', () => {
  const errors = Array.from({ length: 20 }, (_, number) => new Error(`<${number}>`))
  assert.equal(describeError(new AggregateError(errors, 'many')).match(/caused by/g).length, 7)
  assert.equal(describeError('x'.repeat(5000)).length, 4000)
})

test("the deepest cause's frames come first, and each frame comes once", () => {
  const cause = { message: 'b', stack: 'file:///plugin.js:3\nError: b\n    at inner\n    at shared' }
  const { stack } = describeFailure({ message: 'a', stack: 'Error: a\n    at outer\n    at shared', cause })
  assert.equal(stack, 'file:///plugin.js:3\nat inner\nat shared\nat outer')
})

test('an outcome is the result, nothing, or the failure', async () => {
  assert.deepEqual(await outcomeOf(() => ({ value: 1 })), { value: 1 })
  assert.deepEqual(await outcomeOf(() => {}), {})
  assert.deepEqual(await outcomeOf(() => Promise.reject('no')), {
    error: 'no',
    stack: '',
    thrown: { error: 'no', stack: '', deliberate: false, escaped: true },
  })
})
