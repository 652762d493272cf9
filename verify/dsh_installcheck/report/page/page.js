// The address holds all of the reader's choices, so that links, Back and reload keep them.
/** @type {(id: string) => any} The ids are those of page.html, and their elements are of many kinds. */
const element = (id) => document.getElementById(id)
const plugins = JSON.parse(element('plugins').textContent)
const pageSize = Number(element('plugins').dataset.pageSize)
const causes = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll('[data-cause]'))
const FIELDS = { q: 'search', verdict: 'verdict', host: 'host' }
const NO_TARGET = { cell: '', log: '', line: '' }
let drawnFilters

function chosen() {
  const address = location.hash.slice(1)
  return new URLSearchParams(address.includes('=') ? address : address && `cell=${address}`)
}

function go(changes, how = 'pushState') {
  const state = chosen()
  for (const [key, value] of Object.entries(changes)) value ? state.set(key, value) : state.delete(key)
  history[how](null, '', `#${state}`)
  show()
}

function show() {
  const state = chosen()
  for (const [key, id] of Object.entries(FIELDS))
    if (element(id).value !== (state.get(key) ?? '')) element(id).value = state.get(key) ?? ''
  for (const button of causes) button.setAttribute('aria-pressed', String(button.dataset.cause === state.get('cause')))
  element('cause').hidden = !state.get('cause')
  element('cause').textContent = `${state.get('cause')} ×`
  if (plugins.length) draw(state)
  reveal(state)
}

// `row` and `cards` were escaped when the page was made.
function draw(state) {
  const [verdict, host, cause, linked] = ['verdict', 'host', 'cause', 'cell'].map((key) => state.get(key))
  const filters = JSON.stringify(['q', 'verdict', 'host', 'cause', 'shown'].map((key) => state.get(key)))
  if (filters === drawnFilters && (!linked || element(linked))) return
  drawnFilters = filters
  const words = (state.get('q') ?? '').toLowerCase().split(/\s+/).filter(Boolean)
  const fits = (cell) =>
    (!verdict || cell.is.includes(verdict)) && (!host || cell.host === host) && (!cause || cell.cause === cause)
  const matches = plugins.filter(
    (plugin) => plugin.cells.some(fits) && words.every((word) => plugin.text.includes(word)),
  )
  const page = matches.slice(0, Number(state.get('shown')) || pageSize)
  const cells = matches.reduce((count, plugin) => count + plugin.cells.filter(fits).length, 0)
  const counted = (count, noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`
  element('count').textContent =
    `${page.length} of ${counted(matches.length, 'plugin')} shown, with ${counted(cells, 'cell')} in all`
  element('more').hidden = page.length === matches.length
  element('rows').innerHTML = page.map((plugin) => plugin.row).join('')
  // A link leads to its card, whatever the filters hide.
  const target = linked && plugins.find((plugin) => plugin.cells.some(({ id }) => id === linked))
  const cardsOf = (plugin) =>
    plugin.cards.filter((_, place) => plugin.cells[place].id === linked || fits(plugin.cells[place]))
  element('cards').innerHTML = [...(target && !page.includes(target) ? [target] : []), ...page]
    .flatMap(cardsOf)
    .join('')
}

function reveal(state) {
  for (const marked of document.querySelectorAll('.marked')) marked.classList.remove('marked')
  const cell = state.get('cell')
  const card = cell && element(cell)
  if (!card) return
  const log = [...card.querySelectorAll('[data-log]')].find((one) => one.dataset.log === state.get('log'))
  const target = log?.querySelector(`[data-line="${Number(state.get('line'))}"]`) ?? log ?? card
  for (let holder = target; holder; holder = holder.parentElement) if (holder.tagName === 'DETAILS') holder.open = true
  if (log) target.classList.add('marked')
  target.scrollIntoView({ block: log ? 'center' : 'start' })
}

const refilter = (changes, how) => go({ ...changes, ...NO_TARGET, shown: '' }, how)

// Typing makes one entry in the history, and not one for each letter.
element('search').addEventListener('input', () =>
  refilter({ q: element('search').value }, chosen().has('q') ? 'replaceState' : 'pushState'),
)
for (const key of ['verdict', 'host'])
  element(key).addEventListener('change', () => refilter({ [key]: element(key).value }))
element('cause').addEventListener('click', () => refilter({ cause: '' }))
element('more').addEventListener('click', () =>
  go({ ...NO_TARGET, shown: (Number(chosen().get('shown')) || pageSize) + pageSize }),
)
for (const button of causes) {
  button.addEventListener('click', () => {
    refilter({ cause: chosen().get('cause') === button.dataset.cause ? '' : button.dataset.cause })
    element('grid').scrollIntoView()
  })
}
document.addEventListener('click', (event) => {
  /** @type {HTMLAnchorElement | null} */
  const link = /** @type {Element} */ (event.target).closest('a[href^="#"]')
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return
  event.preventDefault()
  go({ ...NO_TARGET, ...Object.fromEntries(new URLSearchParams(link.hash.slice(1))) })
})
addEventListener('popstate', show)
show()
