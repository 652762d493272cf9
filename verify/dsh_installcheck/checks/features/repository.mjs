// Most people use dsh in a git repository that has changes, and many plugins do nothing in any other folder.
import { spawnSync } from 'node:child_process'
import { existsSync, writeFileSync } from 'node:fs'

const AUTHOR = ['-c', 'user.name=Sample', '-c', 'user.email=sample@sample.invalid']
const FILE = 'README.md'

/** Makes the workspace such a repository. On a machine without git, it only gets the file. */
export function makeRepository() {
  if (existsSync('.git')) return
  writeFileSync(FILE, '# Sample\n')
  for (const command of [['init'], ['add', FILE], ['commit', '-m', 'Add a sample']])
    spawnSync('git', [...AUTHOR, ...command], { stdio: 'ignore' })
  writeFileSync(FILE, '# Sample\n\nThis line is new.\n')
}
