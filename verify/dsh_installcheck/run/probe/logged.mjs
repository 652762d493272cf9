// Collects the messages of the host's logger, which the host does not print.
import { format } from 'node:util'

const MOST_LINES = 200

export class Logged {
  lines = []

  constructor(host) {
    host.onLog(({ args }) => {
      const line = format(...args).slice(0, 2000)
      if (this.lines.length < MOST_LINES && !this.lines.includes(line)) this.lines.push(line)
    })
  }
}
