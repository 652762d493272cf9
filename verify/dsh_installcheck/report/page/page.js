// The address holds all of the reader's choices, so that links, Back and reload keep them.
/** @type {(id: string) => any} The ids are those of the templates, and their elements are of many kinds. */
const element = (id) => document.getElementById(id)
/** @type {(selector: string, within?: ParentNode) => any[]} */
const all = (selector, within = document) => [...within.querySelectorAll(selector)]
const data = JSON.parse(element('data').textContent)
const FIELDS = { q: 'search', verdict: 'verdict', host: 'host' }
const FILTERS = [...Object.keys(FIELDS), 'cause']
const NO_TARGET = { cell: '', log: '', line: '' }
const MOST_DETAILS = 3
let drawnFilters

// A plugin of a site has a page of its own. Otherwise each cell has a card, in the document or still as HTML text.
const plugins = data.plugins.map(([label, kinds, place, cards]) => {
  const path = Array.isArray(place) ? undefined : (place ?? label.slice(0, label.lastIndexOf('@')))
  const cells = kinds.map((kind, number) => {
    const id = path === undefined ? place[number] : undefined
    return { ...data.kinds[kind], label, id, html: cards?.[number], card: cards || !id ? undefined : element(id) }
  })
  return { label, path, cells }
})
const cellsById = new Map(plugins.flatMap((plugin) => plugin.cells).map((cell) => [cell.id, cell]))

// Only HTML that was escaped when the page was made is given to this function.
function parsed(html) {
  const template = document.createElement('template')
  template.innerHTML = html
  return template.content
}

function made(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties)
  node.append(...children)
  return node
}

const cardOf = (cell) => (cell.card ??= parsed(cell.html).firstElementChild)

// Reading thousands of cards as text is much quicker than parsing them.
function textOf(cell) {
  const ENTITIES = { amp: '&', lt: '<', gt: '>' }
  const decode = (_, name, code) => ENTITIES[name] ?? String.fromCodePoint(code)
  const html = () => [cell.pill, data.meanings[cell.cause], cell.html].join(' ')
  const bare = () =>
    html()
      .replace(/<[^>]*>/g, '')
      .replace(/&(?:(amp|lt|gt)|#(\d+));/g, decode)
  cell.text ??= [cell.label, cell.host, cell.cause, cell.detail, ...cell.absent, cell.card?.textContent, bare()]
    .join(' ')
    .toLowerCase()
  return cell.text
}

function chosen() {
  const address = location.hash.slice(1)
  return new URLSearchParams(address.includes('=') ? address : address && `cell=${address}`)
}

function remember(changes, how = 'pushState') {
  const state = chosen()
  for (const [key, value] of Object.entries(changes)) value ? state.set(key, value) : state.delete(key)
  history[how](null, '', `#${state}`)
}

function go(changes, how) {
  remember(changes, how)
  show()
}

function show() {
  const state = chosen()
  const language = (state.get('lang') ?? navigator.language).toLowerCase().startsWith('zh') ? 'zh' : 'en'
  document.documentElement.lang = language
  for (const option of all('option[data-zh]')) option.textContent = option.dataset[language]
  for (const [key, id] of Object.entries(FIELDS))
    if (element(id).value !== (state.get(key) ?? '')) element(id).value = state.get(key) ?? ''
  element('clear').hidden = !FILTERS.some((key) => state.get(key))
  draw(state)
  reveal(state)
}

function draw(state) {
  const [verdict, host, cause] = ['verdict', 'host', 'cause'].map((key) => state.get(key))
  const linked = cellsById.get(state.get('cell') ?? '')
  const filters = JSON.stringify([...FILTERS, 'shown'].map((key) => state.get(key)))
  if (filters === drawnFilters && (!linked || cardOf(linked).parentNode === element('cards'))) return
  drawnFilters = filters
  const words = (state.get('q') ?? '').toLowerCase().split(/\s+/).filter(Boolean)
  const chosenBy = (cell) => (!verdict || cell.is.includes(verdict)) && (!host || cell.host === host)
  const found = (cell) => chosenBy(cell) && words.every((word) => textOf(cell).includes(word))
  const fits = (cell) => found(cell) && (!cause || cell.cause === cause)
  const matches = plugins.filter((plugin) => plugin.cells.some(fits))
  const page = matches.slice(0, Number(state.get('shown')) || data.pageSize)
  const cells = page.flatMap((plugin) => plugin.cells.filter(fits))
  // A link leads to its card, whatever the filters hide.
  const cards = [...(linked && !cells.includes(linked) ? [linked] : []), ...cells].filter((cell) => cell.id)
  element('cards').replaceChildren(...cards.map(cardOf))
  let anything = matches.length > 0
  if (element('rows')) {
    const every = matches.flatMap((plugin) => plugin.cells.filter(fits))
    drawRows(page, fits, host)
    drawCauses(every, cause)
    drawAbsent(every)
    element('count').textContent = `${page.length.toLocaleString('en')} / ${matches.length.toLocaleString('en')}`
    element('more').hidden = page.length === matches.length
  } else
    anything =
      filterOnePlugin(
        plugins.flatMap((plugin) => plugin.cells.filter(chosenBy)),
        cells,
        words,
      ) || anything
  element('nothing').hidden = anything
}

function drawRows(page, fits, host) {
  const hosts = data.hosts.filter((name) => !host || name === host)
  const address = (plugin, cell) =>
    cell.id ? `#${new URLSearchParams({ cell: cell.id })}` : `plugins/${plugin.path}/index.html`
  const column = (plugin, name) => {
    const cells = plugin.cells.filter((cell) => cell.host === name && fits(cell))
    const cell = made('td', {}, ...cells.map((one) => made('a', { href: address(plugin, one) }, parsed(one.pill))))
    cell.dataset.column = name
    return cell
  }
  const name = (plugin) => (plugin.path ? made('a', { href: address(plugin, {}) }, plugin.label) : plugin.label)
  const row = (plugin) =>
    made('tr', {}, made('th', { scope: 'row' }, name(plugin)), ...hosts.map((one) => column(plugin, one)))
  element('rows').replaceChildren(...page.map(row))
  for (const heading of all('th[data-host]')) heading.hidden = !hosts.includes(heading.dataset.host)
}

/** Counts the plugins for each key that `keysOf` gives, and lists the commonest first. */
function tally(cells, keysOf) {
  const labels = new Map()
  for (const cell of cells)
    for (const key of keysOf(cell).filter(Boolean)) labels.set(key, (labels.get(key) ?? new Set()).add(cell.label))
  return [...labels].map(([key, names]) => [key, names.size]).sort((one, other) => other[1] - one[1])
}

function drawCauses(cells, chosenCause) {
  const buttons = tally(cells, (cell) => [cell.cause]).map(([check, count]) => {
    const details = tally(cells, (cell) => [cell.cause === check && cell.detail]).slice(0, MOST_DETAILS)
    const more = details.map(([detail, number]) => `${detail} (${number})`).join(', ') || check
    const parts = [
      made('b', {}, `${count} × `),
      parsed(data.meanings[check]),
      made('span', { className: 'quiet' }, ` ${more}`),
    ]
    const button = made('button', { type: 'button', ariaPressed: String(check === chosenCause) }, ...parts)
    button.dataset.cause = check
    return button
  })
  element('causes').hidden = !buttons.length
  element('causes').lastElementChild.replaceChildren(...buttons)
}

function drawAbsent(cells) {
  const rows = tally(cells, (cell) => cell.absent.map((part) => `${part}\n${cell.host}`)).map(([key, count]) => {
    const [part, host] = key.split('\n')
    return made('tr', {}, made('th', { scope: 'row' }, part), made('td', {}, host), made('td', {}, String(count)))
  })
  element('absent').hidden = !rows.length
  element('absent')
    .querySelector('tbody')
    .replaceChildren(...rows)
}

/** Filters the list of releases and the table of what the plugin uses. Returns whether the table still shows a line. */
function filterOnePlugin(chosenCells, foundCells, words) {
  for (const item of all('[data-cell]')) item.hidden = !foundCells.some((cell) => cell.id === item.dataset.cell)
  const seams = element('seams')
  if (!seams) return false
  const columns = chosenCells.map((cell) => cell.card.dataset.column)
  for (const cell of all('[data-column]', seams)) cell.hidden = !columns.includes(cell.dataset.column)
  const rows = all('tbody tr', seams)
  for (const row of rows) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word))
  seams.hidden = !columns.length || rows.every((row) => row.hidden)
  return !seams.hidden
}

function reveal(state) {
  for (const marked of all('.marked')) marked.classList.remove('marked')
  const [id, path, line] = Object.keys(NO_TARGET).map((key) => state.get(key))
  const card = id ? cellsById.get(id)?.card : undefined
  const log = card && all('[data-log]', card).find((one) => one.dataset.log === path)
  const marked = line ? log?.querySelector(`[data-line="${Number(line)}"]`) : log
  const isStale = Boolean(id) && (!card || (Boolean(path) && !marked))
  element('stale').hidden = !isStale
  if (cellsById.size > 1) for (const other of all('.card[open]')) other.open = other === card
  if (isStale) return jumpTo(element('stale'))
  if (!card) return
  for (let holder = marked ?? card; holder; holder = holder.parentElement)
    if (holder.tagName === 'DETAILS') holder.open = true
  marked?.classList.add('marked')
  jumpTo(marked ?? card.firstElementChild, marked ? 'center' : 'start')
}

function jumpTo(target, block = 'start') {
  if (target.tabIndex < 0) target.tabIndex = -1
  target.focus({ preventScroll: true })
  target.scrollIntoView({ block })
}

const refilter = (changes, how) => go({ ...changes, ...NO_TARGET, shown: '' }, how)

// Typing makes one entry in the history, and not one for each letter.
element('search').addEventListener('input', () =>
  refilter({ q: element('search').value }, chosen().has('q') ? 'replaceState' : 'pushState'),
)
for (const key of ['verdict', 'host'])
  element(key).addEventListener('change', () => refilter({ [key]: element(key).value }))
element('clear').addEventListener('click', () => {
  refilter(Object.fromEntries(FILTERS.map((key) => [key, ''])))
  element('search').focus()
})
element('more')?.addEventListener('click', () => {
  const shown = element('rows').children.length
  go({ ...NO_TARGET, shown: shown + data.pageSize })
  jumpTo(element('rows').children[shown].querySelector('a'), 'center')
})
element('language').hidden = false
element('language').addEventListener('click', () => {
  go({ ...NO_TARGET, lang: document.documentElement.lang === 'zh' ? 'en' : 'zh' })
})
document.addEventListener('click', (event) => {
  /** @type {(selector: string) => any} */
  const closest = (selector) => /** @type {Element} */ (event.target).closest(selector)
  const [link, cause, summary] = ['a[href^="#"]', '[data-cause]', '.card > summary'].map(closest)
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault()
    go({ ...NO_TARGET, ...Object.fromEntries(new URLSearchParams(link.hash.slice(1))) })
  } else if (cause) {
    refilter({ cause: chosen().get('cause') === cause.dataset.cause ? '' : cause.dataset.cause })
    jumpTo(element('grid'))
  } else if (summary) {
    // The browser opens or closes the card after this event, and closes any other.
    remember({ ...NO_TARGET, cell: summary.parentElement.open ? '' : summary.parentElement.id }, 'replaceState')
    element('stale').hidden = true
  }
})
addEventListener('popstate', show)
show()
