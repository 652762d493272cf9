// Finds what differs in every request to the model. A provider's cache serves only the start that stays the same.
const MINUTE_MS = 61_000
const FEWEST_REQUESTS = 4

const alwaysDiffers = (texts) =>
  texts.length >= FEWEST_REQUESTS && texts.every((text, place) => text !== texts[place - 1])

export class PromptWatch {
  bodies = []
  assemblies = []

  /** @param {import('../../run/probe/host.mjs').Host} host */
  constructor(host) {
    const service = host.original('systemPrompt')
    const assemble = service?.assemble
    const { assemblies } = this
    // A user's requests are minutes apart. The clock stays within the hour, so that a date in the prompt is no change.
    const step = new Date().getMinutes() < 30 ? MINUTE_MS : -MINUTE_MS
    if (assemble)
      service.assemble = async function (...request) {
        const assembly = await withClockMoved(step * (assemblies.length % 20), () => assemble.apply(this, request))
        assemblies.push(new Map(assembly.sections.map(({ name, text }) => [name, text])))
        return assembly
      }
    this.stop = () => assemble && delete service.assemble
  }

  add(requests) {
    this.bodies.push(...requests.map(({ body }) => body))
  }

  // Lists what always differed, in words.
  finish() {
    this.stop()
    const system = ({ system, messages }) => JSON.stringify([system, messages.filter(({ role }) => role === 'system')])
    const sections = [...(this.assemblies.at(-1)?.keys() ?? [])].filter((name) =>
      alwaysDiffers(this.assemblies.map((one) => one.get(name))),
    )
    const prompt = sections.length
      ? sections.map((name) => `the section ${name} of the system prompt`)
      : ['the system prompt']
    return [
      ...(alwaysDiffers(this.bodies.map(system)) ? prompt : []),
      ...(alwaysDiffers(this.bodies.map(({ tools }) => JSON.stringify(tools))) ? ['the list of tools'] : []),
    ]
  }
}

// The clock is moved only until `work` first waits, so no other code can see it.
function withClockMoved(ms, work) {
  const RealDate = Date
  globalThis.Date = new Proxy(RealDate, {
    construct: (_, values) => Reflect.construct(RealDate, values.length ? values : [RealDate.now() + ms]),
    get: (_, key) => (key === 'now' ? () => RealDate.now() + ms : RealDate[key]),
  })
  try {
    return work()
  } finally {
    globalThis.Date = RealDate
  }
}
