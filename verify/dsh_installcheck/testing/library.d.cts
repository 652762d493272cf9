// The types of dsh-installcheck's library for tests. `dsh-installcheck init --force` writes this file again.

/** Data of dsh's own, whose shape differs between releases. */
// biome-ignore lint/suspicious/noExplicitAny: a test reads whatever fields its release has.
export type Data = any

/** As for `dsh-installcheck open`. Inside a [[suite]], the cell chooses all three. */
export interface Options {
  plugin?: string
  host?: string
  scenario?: string
}

export interface Script {
  prompt?: string
  reply?: string
  reasoning?: string
  /** The tools that the model calls before it replies. */
  calls?: { tool: string; arguments?: object }[]
  usage?: { input?: number; output?: number; cacheRead?: number }
  /** The model answers with this error: every time, or the first `times` times. */
  modelError?: { status?: number; message?: string; times?: number }
  /** Whether the user allows what asks for an approval. The default is true. */
  approve?: boolean
}

export interface Answer {
  text: string
  isError: boolean
}

export interface Played {
  /** This is `completed`, unless the script has a `modelError`. Any other end throws. */
  ended: string
  results: (Answer & { tool: string })[]
  /** The tools for which the user was asked. */
  approvals: string[]
  /** The body of each request to the model, and the session's events, in this turn. */
  requests: Data[]
  events: Data[]
}

/** `url` matches the start of an address, and `delay` is in seconds. */
export interface Service {
  url: string
  method?: string
  status?: number
  json?: unknown
  body?: string
  headers?: Record<string, string>
  delay?: number
  times?: number
}

export interface Sending {
  method?: string
  headers?: Record<string, string>
  /** A text, or data that is sent as JSON. */
  send?: unknown
  signedIn?: boolean
}

export interface LiveHost {
  /** The id of the present session. */
  readonly session: string
  /** Begins a new session, and forgets the requests and the test's services. What the plugin has stored stays. */
  reset(): Promise<void>
  /** Holds one turn of dsh's real agent loop. A text is the prompt. */
  turn(script?: Script | string): Promise<Played>
  /** Calls a tool without the model. One that asks for an approval needs a turn. */
  callTool(tool: string, input?: object): Promise<Answer & { tool: string }>
  /** Runs a slash command, such as `/notes export`. */
  command(line: string): Promise<Answer>
  request(path: string, sending?: Sending): Promise<{ status: number; headers: Record<string, string>; body: string }>
  /** Changes settings, as the settings page does. */
  setting(namespace: string, values: object): Promise<void>
  /** This is `headless`, which has no routes and no page, on a release whose `web` profile holds no session. */
  profile(): Promise<string>
  compact(): Promise<void>
  /** Starts dsh again in the same home, and opens the same session. The requests and the test's services are forgotten. */
  restart(): Promise<void>
  /** The body of each request that the turns of this session have sent to the scripted model. */
  requests(): Promise<Data[]>
  events(): Promise<Data[]>
  /** Imitates outside services. The first entry that matches answers, and these go before all earlier ones. */
  service(...entries: Service[]): Promise<void>
  serviceRequests(): Promise<{ method: string; url: string; headers: Record<string, string>; body: string }[]>
  /** The address of dsh's page, for a browser. Add services before the page is loaded. */
  page(): Promise<string>
  close(): Promise<void>
}

/** Starts the exact dsh release with the plugin and a scripted model, in the sandbox if the machine has one. */
export function liveHost(options?: Options): Promise<LiveHost>
