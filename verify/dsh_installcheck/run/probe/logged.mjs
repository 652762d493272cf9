// What goes to the host's logger, which reaches no stream.
import { format } from 'node:util'

const MOST_LINES = 200

export class Logged {
  lines = []

  constructor(host) {
    host.onLog(({ args }) => {
      const line = format(...args)
        .slice(0, 2000)
        .toWellFormed()
      if (this.lines.length < MOST_LINES && !this.lines.includes(line)) this.lines.push(line)
    })
  }
}
