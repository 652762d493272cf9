import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { dshHome, offer, offerWork, serveSetting } from './features.js'

export function apply(ctx) {
  const file = join(dshHome(), 'installcheck-specimen.txt')
  const write = (text) => writeFileSync(file, text)
  offer(ctx, 'right', [])
  offerWork(ctx, (folder) => write(readdirSync(folder).join()))
  serveSetting(ctx, { read: () => (existsSync(file) ? readFileSync(file, 'utf8') : ''), write })
}
