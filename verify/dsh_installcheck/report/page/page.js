const element = (id) => document.getElementById(id)
const plugins = JSON.parse(element('plugins').textContent)
const pageSize = Number(element('plugins').dataset.pageSize)
const causes = [...document.querySelectorAll('[data-cause]')]
let cause = ''
let shown = pageSize

// `row` and `cards` were escaped when the page was made.
function render() {
  const words = element('search').value.toLowerCase().split(/\s+/).filter(Boolean)
  const verdict = element('verdict').value
  const matches = plugins.filter((plugin) => (!verdict || plugin.verdicts.includes(verdict))
    && (!cause || plugin.causes.includes(cause)) && words.every((word) => plugin.text.includes(word)))
  const page = matches.slice(0, shown)
  element('rows').innerHTML = page.map((plugin) => plugin.row).join('')
  element('cards').innerHTML = page.map((plugin) => plugin.cards).join('')
  element('count').textContent = `${page.length} of ${matches.length} shown`
  element('more').hidden = page.length === matches.length
  for (const button of causes) button.setAttribute('aria-pressed', button.dataset.cause === cause)
}

function refilter() {
  shown = pageSize
  render()
}

element('search').addEventListener('input', refilter)
element('verdict').addEventListener('change', refilter)
element('more').addEventListener('click', () => {
  shown += pageSize
  render()
})
for (const button of causes) {
  button.addEventListener('click', () => {
    cause = cause === button.dataset.cause ? '' : button.dataset.cause
    refilter()
  })
}
element('rows').addEventListener('click', (event) => {
  const link = event.target.closest('a')
  if (link) element(link.hash.slice(1)).open = true
})
if (plugins.length) render()
