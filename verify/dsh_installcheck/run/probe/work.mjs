// A turn in which the scripted model does what a real one does most. With the plugin, only a sandbox runs this.
import { ARTICLE, layOutFiles, WEB_PAGE } from './arguments.mjs'
import { Turn } from './turn.mjs'

// Plugins that guard, record or show files, changes and plans wait for these calls.
const WORK = [
  ['todo_write', { todos: [{ content: 'Write a sample', status: 'completed' }] }],
  ['write', { file_path: 'sample-notes.md', content: ARTICLE }],
  ['write', { file_path: 'sample-page.html', content: WEB_PAGE }],
  ['read', { file_path: 'sample-folder/sample.js' }],
  ['edit', { file_path: 'sample-folder/sample.js', old_string: 'count + 1', new_string: 'count + 2' }],
  ['bash', { command: 'echo sample', description: 'Print a word' }],
]
const REPORT = `${ARTICLE}\n| File | Lines |\n| --- | --- |\n| \`sample-notes.md\` | 4 |\n\n\`\`\`js\nsample(1)\n\`\`\`\n`
const USAGE = { input: 12_345, output: 678, cacheRead: 9000 }

/**
 * The caller answers questions and approvals. `more` has further calls, each as a tool's name and its arguments, and
 * the reply ends with `blocks`.
 * @param {RunningProbe} probe @param {string} sessionId @param {{limitMs: number, more?: Untyped[], blocks?: string[]}} options
 */
export function work(probe, sessionId, { limitMs, more = [], blocks = [] }) {
  const calls = (offered) =>
    [...WORK.filter(([tool]) => offered.some(({ name }) => name === tool)), ...more].map(([tool, input]) => ({
      tool,
      arguments: input,
    }))
  layOutFiles()
  const script = {
    prompt: 'Write some notes.',
    reply: [REPORT, ...blocks].join('\n\n'),
    usage: USAGE,
    calls,
    agrees: true,
    limitMs,
  }
  return new Turn(probe, sessionId, script).play()
}
