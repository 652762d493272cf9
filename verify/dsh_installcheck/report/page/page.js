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
    const { host } = data.kinds[kind]
    // A site's first page has no ids, which would make it much larger. It links to a result by this name.
    const name = [label, host, kinds.slice(0, number).filter((one) => data.kinds[one].host === host).length].join(' ')
    return { ...data.kinds[kind], label, id, name, html: cards?.[number], card: cards || !id ? undefined : element(id) }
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
  const result = chosen().get('result')
  const named = result && plugins.flatMap((plugin) => plugin.cells).find((cell) => cell.name === result)
  if (result) remember({ result: '', cell: named?.id ?? result }, 'replaceState')
  const state = chosen()
  const language = (state.get('lang') ?? navigator.language).toLowerCase().startsWith('zh') ? 'zh' : 'en'
  document.documentElement.lang = language
  for (const option of all('option[data-zh]')) option.textContent = option.dataset[language]
  for (const [key, id] of Object.entries(FIELDS))
    if (element(id).value !== (state.get(key) ?? '')) element(id).value = state.get(key) ?? ''
  element('clear').hidden = !FILTERS.some((key) => state.get(key))
  draw(state)
  showRelease(state)
  keepLanguageInLinks(state.get('lang'))
  reveal(state)
}

/** Shows how to install, and what was tried, for the release that the reader has chosen in any way. */
function showRelease(state) {
  for (const answer of all('.answer')) {
    const parts = all('[data-release]', answer)
    const fits = [
      (part) => part.dataset.release === state.get('cell'),
      (part) => part.dataset.release === state.get('release'),
      (part) => cellsById.get(part.dataset.release).host === state.get('host'),
      (part) => 'lead' in part.dataset,
    ]
    const current = fits.map((fit) => parts.find(fit)).find(Boolean)
    for (const part of parts) part.hidden = part !== current
    for (const item of all('[data-cell]', answer))
      item.firstElementChild.ariaCurrent = String(item.dataset.cell === current.dataset.release)
  }
}

function keepLanguageInLinks(language) {
  for (const link of language ? all('a[href^="#"], a[data-page]') : []) {
    const [path, hash] = link.getAttribute('href').split('#')
    const target = new URLSearchParams(hash)
    target.set('lang', language)
    link.setAttribute('href', `${path}#${target}`)
  }
}

function draw(state) {
  const [verdict, host, cause] = ['verdict', 'host', 'cause'].map((key) => state.get(key))
  const linked = cellsById.get(state.get('cell') ?? '')
  const filters = JSON.stringify([...FILTERS, 'shown', 'lang'].map((key) => state.get(key)))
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

// On a phone, a table has no row of headings, and each of its cells shows its own.
function headed(heading, ...children) {
  const cell = made('td', {}, ...children)
  cell.dataset.column = heading
  return cell
}

function drawRows(page, fits, host) {
  const hosts = data.hosts.filter((name) => !host || name === host)
  const link = (plugin, cell, content) => {
    if (cell.id) return made('a', { href: `#${new URLSearchParams({ cell: cell.id })}` }, content)
    const target = cell.name ? `#${new URLSearchParams({ result: cell.name })}` : ''
    const toPage = made('a', { href: `plugins/${plugin.path}/index.html${target}` }, content)
    toPage.dataset.page = ''
    return toPage
  }
  const column = (plugin, name) => {
    const cells = plugin.cells.filter((cell) => cell.host === name)
    const links = cells.filter(fits).map((one) => link(plugin, one, parsed(one.pill)))
    const blank = made('span', { className: 'kind' }, parsed(data.blanks[cells.length ? 'filtered' : 'unchecked']))
    return headed(name, ...(links.length ? links : [blank]))
  }
  const name = (plugin) => (plugin.path ? link(plugin, {}, plugin.label) : plugin.label)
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
    const more = details.flatMap(([detail, number]) => [', ', parsed(data.details[detail]), ` (${number})`]).slice(1)
    const parts = [
      made('b', {}, `${count} × `),
      parsed(data.meanings[check]),
      made('span', { className: 'quiet' }, ' ', ...more),
    ]
    const button = made('button', { type: 'button', ariaPressed: String(check === chosenCause) }, ...parts)
    button.dataset.cause = check
    return button
  })
  element('causes').hidden = !buttons.length
  element('causes').lastElementChild.replaceChildren(...buttons)
}

function drawAbsent(cells) {
  const inLanguage = `span[lang=${document.documentElement.lang}]`
  const [, release, number] = all('thead th', element('absent')).map((one) => one.querySelector(inLanguage).textContent)
  const rows = tally(cells, (cell) => cell.absent.map((part) => `${part}\n${cell.host}`)).map(([key, count]) => {
    const [part, host] = key.split('\n')
    return made('tr', {}, made('th', { scope: 'row' }, part), headed(release, host), headed(number, String(count)))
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
  element(key).addEventListener('change', () => refilter({ [key]: element(key).value, release: '' }))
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
  go({ lang: document.documentElement.lang === 'zh' ? 'en' : 'zh' })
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
    showRelease(chosen())
    requestAnimationFrame(() => summary.scrollIntoView({ block: 'nearest' }))
  }
})
addEventListener('popstate', show)
show()
