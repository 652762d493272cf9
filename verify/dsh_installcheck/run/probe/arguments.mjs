// Makes up a first value for a JSON Schema. The schema's own examples and defaults come first.
import { mkdirSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { valuesIn } from './prose.mjs'
import { objectsIn } from './readme.mjs'

const FOLDER = 'sample-folder'
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=='
export const ARTICLE = '# A sample\n\nIt has **two** lines, and [a link](https://sample.invalid/).\n- 第二行是中文。\n'
export const ADDRESS = 'https://sample.invalid/'
export const WEB_PAGE = '<h1>A sample</h1><p>It has <b>one</b> line.</p>'
const MOST_EXAMPLES = 3
const FILES = {
  txt: 'A small sample.\nIt has two lines.\n',
  png: Buffer.from(PIXEL, 'base64'),
  md: ARTICLE,
  json: '{"name": "sample", "items": [1, 2]}\n',
  csv: 'name,count\nsample,1\nother,2\n',
  js: 'export function sample(count) {\n  return count + 1\n}\n',
}
// With these, the folder is a small project.
const PROJECT = {
  'package.json': '{"name": "sample", "version": "1.0.0", "type": "module", "main": "sample.js"}\n',
  'README.md': ARTICLE,
}
// A text in a form that its name or its description asks for.
const FORMS = Object.entries({
  '2026-01-15T09:30:00Z': /ISO[ -]?8601|RFC ?3339|\bISO (date|time)|(^|_)(timestamp|datetime) /i,
  '2026-01-15': /YYYY-MM-DD|(^|_)date /i,
  '09:30': /HH:MM/i,
  '0 9 * * *': /\bcron\b/i,
  '#336699': /^\S*colou?r /,
  'sample@sample.invalid': /^\S*email /,
  [WEB_PAGE]: /^\S*html |\bHTML (fragment|document|page|source|code|markup|string|content)|HTML ?(片段|文档|代码|内容)/,
  '[{"name":"sample"}]': /JSON[ -]?(array|数组)/i,
  '{"name":"sample"}': /JSON[ -]?(string|text|object|encoded|字符串|文本|对象)|^\S*json /i,
})

export class Arguments {
  /** @param {string} parserFolder @param {string} session @param {string} cwd */
  constructor(parserFolder, session, cwd) {
    this.sampler = createRequire(join(parserFolder, 'package.json'))('openapi-sampler')
    this.session = session
    this.folder = join(cwd, FOLDER)
    this.files = Object.keys(FILES).map((ending) => join(this.folder, `sample.${ending}`))
  }

  from(schema, name = '', { optionalToo = false } = {}) {
    try {
      const options = { skipNonRequired: !optionalToo, quiet: true }
      return this.sampler.sample(this.withExamples(schema, name, new Set()), options, schema) ?? {}
    } catch {
      return {}
    }
  }

  /** Lists a tool's first inputs: its required arguments, all of them, and the README's objects that suit it. */
  firstInputs(schema, readme) {
    const [required, all] = [false, true].map((optionalToo) => this.from(schema, '', { optionalToo }))
    const properties = schema?.properties ?? {}
    const isArgument = ([key, value]) => Object.hasOwn(properties, key) && fits(properties[key], value)
    const isOpen = (name) => !properties[name].properties && fits(properties[name], {})
    const open = Object.keys(properties).find(isOpen)
    const examples = objectsIn(readme).flatMap((one) =>
      Object.entries(one).every(isArgument) ? { ...required, ...one } : open ? { ...required, [open]: one } : [],
    )
    return [required, all, ...examples.slice(0, MOST_EXAMPLES)]
  }

  withExamples(schema, name, used) {
    if (Array.isArray(schema)) return schema.map((one) => this.withExamples(one, name, used))
    if (!schema || typeof schema !== 'object') return schema
    const copy = { ...schema }
    // The items of a list are described by the list.
    if (copy.items && !Array.isArray(copy.items)) copy.items = { description: copy.description, ...copy.items }
    for (const key of ['items', 'anyOf', 'oneOf', 'allOf'])
      if (copy[key]) copy[key] = this.withExamples(copy[key], name, used)
    const properties = Object.entries(schema.properties ?? {})
    if (properties.length)
      copy.properties = Object.fromEntries(properties.map(([key, one]) => [key, this.withExamples(one, key, used)]))
    // The sampler invents two keys for an open object.
    if (typeof copy.additionalProperties === 'object') delete copy.additionalProperties
    const isFree = !['example', 'examples', 'default', 'enum', 'const', 'format'].some((key) => key in schema)
    const example = isFree ? this.exampleFor(schema, name, used) : undefined
    return example === undefined ? copy : { ...copy, example }
  }

  exampleFor(schema, name, used) {
    const { type, description, minimum, maximum } = schema
    if (type === 'boolean') return false
    if (type === 'integer' || type === 'number') return Math.min(Math.max(1, minimum ?? 1), maximum ?? Infinity)
    if (type !== 'string') return undefined
    // Two texts differ, unless they are names by which another call may look something up.
    const plain = used.size && !/(name|key|id|title|query)$/i.test(name) ? `sample ${name}` : 'sample'
    const text = [this.thingFor(name, description), ...valuesIn(description), plain].find((one) => fits(schema, one))
    if (text === plain) used.add(name)
    return text
  }

  /** Gives the real thing, or the text of a special form, that an argument asks for. */
  thingFor(given, description = '') {
    const name = given.replace(/([a-z])([A-Z])/g, '$1_$2').toLowerCase()
    const words = `${name} ${description}`
    if (/(session|conversation)(_?id)?s?$/.test(name)) return this.session
    if (/(^|_)(url|uri|link)s?$/.test(name)) return ADDRESS
    if (/(^|_)(dir|directory|folder|cwd|root|workdir|workspace|repo)(_?path)?s?$/.test(name)) return this.folder
    if (!/(path|file|filename|image)s?$/.test(name)) return FORMS.find(([, asks]) => asks.test(words))?.[0]
    const first = /(director|folder|目录|文件夹)|file|文件/i.exec(words.replace(/working director|工作目录/g, ''))
    if (first?.[1]) return this.folder
    const ending = /image|picture|图片/i.test(words) ? 'png' : /\b(md|json|csv|js)\b/i.exec(words)?.[1].toLowerCase()
    return join(this.folder, `sample.${ending ?? 'txt'}`)
  }
}

// A call may delete or change the files, so they are written again before each.
export function layOutFiles() {
  try {
    mkdirSync(FOLDER, { recursive: true })
    for (const [ending, content] of Object.entries(FILES)) writeFileSync(join(FOLDER, `sample.${ending}`), content)
    for (const [name, content] of Object.entries(PROJECT)) writeFileSync(join(FOLDER, name), content)
  } catch {}
}

/** Whether a schema allows a text, a number or a switch. */
export function fits(schema, value) {
  const { type, minimum = -Infinity, maximum = Infinity, minLength = 0, maxLength = Infinity, pattern = '' } = schema
  if (value === undefined) return false
  if (schema.enum || 'const' in schema) return (schema.enum ?? [schema.const]).includes(value)
  const types = [typeof value, Number.isInteger(value) && 'integer', Array.isArray(value) && 'array']
  if (type && ![type].flat().some((one) => types.includes(one))) return false
  if (typeof value === 'number') return minimum <= value && value <= maximum
  if (typeof value !== 'string') return true
  try {
    return minLength <= value.length && value.length <= maxLength && new RegExp(pattern, 'u').test(value)
  } catch {
    return false
  }
}
