import { offer } from './features.js'

export function apply(ctx) {
  offer(ctx, 'right', [])
}
