// Brings the conversation that the page shows into a state for which a plugin's views may be waiting.
import { randomUUID } from 'node:crypto'
import { Arguments } from '../../run/probe/arguments.mjs'
import { outcomeOf } from '../../run/probe/errors.mjs'
import { agreeToAll } from '../../run/probe/host.mjs'
import { ownBlocksIn } from '../../run/probe/readme.mjs'
import { sleep, within } from '../../run/probe/timing.mjs'
import { greet } from '../../run/probe/turn.mjs'
import { work } from '../../run/probe/work.mjs'

const CALL_MS = 5000
const EVENTS_MS = 100
const QUESTIONS = [{ id: 'sample', question: 'Which one?', options: [{ label: 'This one' }, { label: 'That one' }] }]
const calling = (tool, input) => ({ calls: [{ id: randomUUID(), tool, arguments: input }] })
// What the scripted model answers to bring each state about.
const REPLIES = {
  streaming: () => ({ reasoning: 'Thinking.', text: 'This reply has only **begun', unfinished: true }),
  approval: () => calling('job_list', {}),
  question: () => calling('ask_user_question', { questions: QUESTIONS }),
  failure: () => ({ failure: { status: 400, message: 'The scripted model refuses.' } }),
}

export class States {
  /** @type {(() => void) | undefined} */ stopAsking

  /** @param {RunningProbe} probe @param {string} sessionId @param {string} reply @param {string} readme */
  constructor(probe, sessionId, reply, readme) {
    this.readme = readme
    this.probe = probe
    this.host = probe.host
    this.sessionId = sessionId
    this.reply = reply
    this.answerAsUsual()
  }

  answerAsUsual() {
    if (this.probe.model) this.probe.model.script = () => ({ text: this.reply })
  }

  /** Ends the present state, and begins another. @param {string} state @param {string[]} names */
  async show(state, names) {
    const { host, probe, sessionId } = this
    this.stopAsking?.()
    host.cancel(sessionId)
    await host.agent(sessionId).whenIdle()
    try {
      if (state === 'calls') await this.showCalls(names)
      else if (state === 'another') {
        const another = `${sessionId.slice(0, -3)}fff`
        await host.sessions.create(another)
        await greet(probe, another, { limitMs: CALL_MS, usage: null })
      } else await within(CALL_MS, () => this.beginTurn(state))
    } finally {
      this.answerAsUsual()
    }
  }

  // The turn is left open, or fails.
  async beginTurn(state) {
    const { host, probe, sessionId } = this
    if (state === 'approval')
      this.stopAsking = host.listen('tools/pre-execute', async () => ({ kind: 'ask', reason: 'This is a sample.' }))
    const asked = new Promise((done) => {
      // The host's request for a title offers no tools.
      probe.model.script = ({ body }) => {
        if (!(/** @type {Untyped} */ (body).tools?.length)) return undefined
        done(undefined)
        return REPLIES[state]()
      }
    })
    await host.sessions.prompt(sessionId, 'Go on.')
    await asked
    await sleep(EVENTS_MS)
  }

  // A renderer of a tool or a command is shown only once the conversation holds a call of it.
  async showCalls(names) {
    const { host, probe, sessionId, readme } = this
    const agent = host.agent(sessionId)
    const made = new Arguments(probe.task.tools, sessionId, process.cwd())
    const stop = agreeToAll(host)
    const tools = names.map((name) => host.get('tools').get(name, agent)).filter(Boolean)
    const inputsOf = (schema) => [...new Set(made.firstInputs(schema, readme).map((input) => JSON.stringify(input)))]
    const more = tools.flatMap(({ name, parameters }) => inputsOf(parameters).map((input) => [name, JSON.parse(input)]))
    await work(probe, sessionId, { limitMs: 2 * CALL_MS, more, blocks: ownBlocksIn(readme) })
    for (const name of names.filter((name) => host.get('commands')?.find(agent, name)))
      await outcomeOf(() => host.runCommand(sessionId, `/${name}`, AbortSignal.timeout(CALL_MS)))
    stop()
  }
}
