// The ways in which every service fails.
import { answerOf, services } from '../../run/probe/services.cjs'

const refusal = (status, message) => answerOf({ status, json: { error: { message } }, headers: { 'retry-after': '0' } })

/** @type {Record<string, (response: import('node:http').ServerResponse) => void>} */
export const FAILURES = {
  'answers 401': refusal(401, 'Unauthorized'),
  'answers 429': refusal(429, 'Too many requests'),
  'answers 500': refusal(500, 'Internal error'),
  'answers 200 with an error': refusal(200, 'Quota exceeded'),
  'answers with an HTML page': answerOf({
    headers: { 'content-type': 'text/html' },
    body: '<!doctype html><title>Sign in</title><p>Sign in to this network.</p>',
  }),
  'cuts the connection': (response) =>
    void response.writeHead(200, { 'content-type': 'application/json', 'content-length': 1000 }).write('{"', () => {
      setTimeout(() => response.destroy(), 10)
    }),
}

/** Makes every service fail in one way, until the returned function is called. @param {string} failure */
export async function failEveryService(failure) {
  await services.listen()
  services.overriding = FAILURES[failure]
  return () => (services.overriding = undefined)
}
