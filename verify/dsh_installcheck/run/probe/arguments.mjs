// Makes up arguments from a JSON Schema. The schema's own examples and defaults come first.
import { mkdirSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join, resolve } from 'node:path'

const MOST_VARIANTS = 8
const FOLDER = 'sample-folder'
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=='
const FILES = { 'sample.txt': 'A small sample.\nIt has two lines.\n', 'sample.png': Buffer.from(PIXEL, 'base64') }

export class Arguments {
  /** @param {RunningProbe} probe @param {string} session */
  constructor(probe, session) {
    this.sampler = createRequire(join(probe.task.tools, 'package.json'))('openapi-sampler')
    this.session = session
  }

  // A call may delete or change the files, so they are written again before each.
  layOutFiles() {
    try {
      mkdirSync(FOLDER, { recursive: true })
      for (const [name, content] of Object.entries(FILES)) writeFileSync(join(FOLDER, name), content)
    } catch {}
  }

  // Gives the required arguments, and then all of them. If a required one has choices, each choice gets a variant.
  variants(schema) {
    const [few, all] = [true, false].map((skipNonRequired) => this.from(schema, '', { skipNonRequired }))
    const action = schema?.required?.find?.((name) => schema.properties?.[name]?.enum)
    if (!action) return JSON.stringify(few) === JSON.stringify(all) ? [few] : [few, all]
    // A tool with several actions marks what only some of them need as optional.
    return schema.properties[action].enum.slice(0, MOST_VARIANTS).map((choice) => ({ ...all, [action]: choice }))
  }

  from(schema, name = '', options = { skipNonRequired: true }) {
    try {
      return this.sampler.sample(this.withExamples(schema, name), { ...options, quiet: true }, schema) ?? {}
    } catch {
      return {}
    }
  }

  withExamples(schema, name) {
    if (Array.isArray(schema)) return schema.map((one) => this.withExamples(one, name))
    if (!schema || typeof schema !== 'object') return schema
    const copy = { ...schema }
    for (const key of ['items', 'anyOf', 'oneOf', 'allOf'])
      if (copy[key]) copy[key] = this.withExamples(copy[key], name)
    const properties = Object.entries(schema.properties ?? {}).map(([key, one]) => [key, this.withExamples(one, key)])
    if (properties.length) copy.properties = Object.fromEntries(properties)
    // The sampler invents two keys for an open object.
    if (typeof copy.additionalProperties === 'object') delete copy.additionalProperties
    const isFree = !['example', 'examples', 'default', 'enum', 'const', 'pattern', 'format'].some(
      (key) => key in schema,
    )
    const example = isFree ? this.exampleFor(schema, name) : undefined
    return example === undefined ? copy : { ...copy, example }
  }

  exampleFor({ type, description = '', minimum, maximum, minLength = 0, maxLength = Infinity }, name) {
    if (type === 'boolean') return false
    if (type === 'integer' || type === 'number') return Math.min(Math.max(1, minimum ?? 1), maximum ?? Infinity)
    if (type !== 'string') return undefined
    const text = this.textFor(name.replace(/([a-z])([A-Z])/g, '$1_$2').toLowerCase(), String(description))
    return text.length >= minLength && text.length <= maxLength ? text : undefined
  }

  textFor(name, description) {
    if (/session(_?id)?$/.test(name)) return this.session
    if (/(^|_)(dir|directory|folder|cwd|root|workdir)(_?path)?s?$/.test(name)) return resolve(FOLDER)
    if (/(path|file|filename|image)s?$/.test(name))
      return resolve(FOLDER, /image|picture|图片/i.test(name + description) ? 'sample.png' : 'sample.txt')
    return /(^|_)(url|uri|link)s?$/.test(name) ? 'https://sample.invalid/' : 'sample'
  }
}
