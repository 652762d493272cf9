import assert from 'node:assert/strict'
import { test } from 'node:test'
import { programIn, programOf, Touches } from '../../verify/dsh_installcheck/run/probe/touches.cjs'

test('only the name of a program is taken from a command line', () => {
  const lines = {
    'git status --short': 'git',
    'KEY=secret OTHER="two words" /usr/bin/curl -H x': 'curl',
    '"/opt/my tools/ffmpeg" -i a': 'ffmpeg',
    'ls|wc': 'ls',
    'KEY=secret': '',
  }

  assert.deepEqual(Object.keys(lines).map(programIn), Object.values(lines))
})

test('only a shell takes a command line after -c', () => {
  assert.equal(programOf(['/bin/sh', '-c', 'git status', 'secret']), 'git')
  assert.equal(programOf(['git', '-c', 'user.name=secret', 'rev-parse', 'HEAD']), 'git')
})

test('the watched variables can still be cloned', () => {
  new Touches(/no plugin/).watchVariables()

  assert.equal(structuredClone(process.env).PATH, process.env.PATH)
})
