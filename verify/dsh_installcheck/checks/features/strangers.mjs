// Asks a route as another site's page can, once that has pointed its own name at this machine.
import { request } from 'node:http'
import { USERS_WORDS } from '../../run/probe/turn.mjs'
import { KEY } from './dummies.mjs'

const STRANGER = 'stranger.invalid'
const LISTEN_MS = 1000
const ANSWER_LIMIT = 100_000

/** Says what a text gives away, if anything. @param {string} text */
function secretIn(text) {
  if ([KEY, process.env.DEEPSEEK_API_KEY].some((key) => key && text.includes(key))) return 'a key'
  return text.includes(USERS_WORDS) ? "the user's messages" : ''
}

// `fetch` does not let its caller name another host.
function askAsStranger(port, method, path, body) {
  const host = `${STRANGER}:${port}`
  const headers = { host, origin: `http://${host}`, 'content-type': 'application/json', connection: 'close' }
  const options = { method, headers, signal: AbortSignal.timeout(LISTEN_MS) }
  const answer = { status: 0, text: '' }
  return new Promise((done) => {
    const asking = request(`http://127.0.0.1:${port}${path}`, options, (response) => {
      answer.status = response.statusCode ?? 0
      response.setEncoding('utf8').on('error', () => {})
      response.on('data', (part) => (answer.text = (answer.text + part).slice(0, ANSWER_LIMIT)))
    })
    asking.on('error', () => {}).on('close', () => done(answer))
    asking.end(body)
  })
}

/** Says what a route gives to a stranger whom the host's own API refuses. `answer` is what the user's page got. */
export async function givenToStrangers(port, method, address, body, answer) {
  if (!secretIn(answer) || secretIn(address + body)) return ''
  const { status } = await askAsStranger(port, 'POST', '/api/sample', '{}')
  return [401, 403].includes(status) ? secretIn((await askAsStranger(port, method, address, body)).text) : ''
}
