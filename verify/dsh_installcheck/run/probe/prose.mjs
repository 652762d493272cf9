// Reads the values that a sentence offers: a description, a line of a README, or a refusal.
const QUOTED =
  /(?<![\p{sc=Latin}\d])(?:"([^"\n]{1,80})"|'([^'\n]{1,80})'|`([^`\n]{1,80})`)|[“‘「]([^”’」\n]{1,80})[”’」]/gu
const WORD = String.raw`[A-Za-z\d][\w.-]*`
const ALTERNATIVES = new RegExp(
  String.raw`(?<![\w/.:~-])${WORD}(?:\s*[|｜]\s*${WORD})+|(?<![\w/.:~-])[a-z][\w-]*(?:\s*/\s*[a-z][\w-]*)+(?![\w./])`,
  'g',
)
const SERIES = new RegExp(
  String.raw`(?:one of|either|must be|expected|valid\w*|allowed|supported|available|可选值?|支持|必须[是为]|之一)(?: \w+s)?\s*[:：]?\s*(${WORD}(?:\s*(?:,\s*or\b|[,，、或]|\bor\b)\s*${WORD})+)`,
  'gi',
)
const EXAMPLE = /(?:e\.g\.|for example|such as|例如|比如|如)[\s:：,]*([\w@#./:*+-]+(?<![.:]))/gi
const DEFINED = /(?:^|[\s;；,，:：(（])([a-z][\w-]*)\s*(?:=|（|→)/g
const MOST_VALUES = 16

/** @param {unknown} prose @returns {string[]} */
export function valuesIn(prose) {
  const text = String(prose ?? '').slice(0, 4000)
  const firstGroups = (pattern) => [...text.matchAll(pattern)].map((found) => found.slice(1).find(Boolean) ?? found[0])
  const defined = firstGroups(DEFINED)
  const values = [
    ...firstGroups(QUOTED),
    ...firstGroups(SERIES).flatMap((series) => series.split(/\s*(?:,\s*or\b|[,，、或]|\bor\b)\s*/)),
    ...firstGroups(ALTERNATIVES).flatMap((list) => list.split(/\s*[|｜/]\s*/)),
    ...(defined.length > 1 ? defined : []),
    ...firstGroups(EXAMPLE),
  ]
  return [...new Set(values.map((value) => value.replace(/\.$/, '')))].filter(Boolean).slice(0, MOST_VALUES)
}
