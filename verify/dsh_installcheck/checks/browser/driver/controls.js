// Finds the page's controls, says which are the plugins', and where a real click would reach one.
;(() => {
  const watch = window.dshInstallcheck
  const ROLES = ['button', 'tab', 'switch', 'checkbox', 'radio', 'menuitem', 'option'].map((role) => `[role=${role}]`)
  const FIELDS = 'textarea, input:not([type]), input[type=text], input[type=search]'
  const CONTROLS = [...ROLES, FIELDS, 'button, summary, select, input[type=checkbox], input[type=radio]'].join()
  const DIALOGS = '[role=dialog], [role=alertdialog], dialog[open]'
  const SHARES = [0.5, 0.2, 0.8, 0.05, 0.95]
  let listed = []

  const reactPart = (element, part) =>
    element[Object.keys(element).find((key) => key.startsWith(`__react${part}$`)) ?? '']
  const nameOf = (element) => {
    // biome-ignore lint/performance/useDomNodeTextContent: a name is what the user sees.
    const [label, text] = [element.labels?.[0], element].map((one) => one?.innerText)
    const name = element.ariaLabel || label || text || element.title || element.placeholder || element.localName
    return name.trim().split('\n')[0].replace(/\d+/g, '0').slice(0, 60)
  }

  // Gives the view that an element is in, '' if it is a plugin's but in no slot, and undefined if it is the host's.
  function ownerOf(element) {
    const fiber = reactPart(element, 'Fiber')
    if (!fiber)
      return watch.plugins.length ? (element.parentElement && ownerOf(element.parentElement)) || '' : undefined
    let top = fiber
    while (top.return) top = top.return
    return watch.isHosts(top.stateNode) ? watch.viewAround(fiber)?.key : ''
  }

  function* elementsIn(scope) {
    for (const element of scope.querySelectorAll('*')) {
      yield element
      if (element.shadowRoot) yield* elementsIn(element.shadowRoot)
    }
  }

  function kindOf(element) {
    if (element.role === 'tab') return 'tab'
    if (element.matches(FIELDS)) return 'field'
    if (element.localName === 'select') return 'select'
    if (element.localName === 'button' && element.closest('nav')) return 'page'
    return element.ariaExpanded === 'false' || element.localName === 'summary'
      ? 'panel'
      : element.role === 'option'
        ? 'option'
        : 'button'
  }

  // A confirmation is a small dialog that offers nothing but a few buttons.
  function isInConfirmation(element) {
    const dialog = element.closest(DIALOGS)
    const few = dialog && dialog.querySelectorAll(CONTROLS).length <= 3 && !dialog.querySelector(FIELDS)
    return Boolean(dialog?.role === 'alertdialog' || few)
  }

  watch.controls = () => {
    const isControl = (element) =>
      element.matches(CONTROLS) ||
      (reactPart(element, 'Props')?.onClick && getComputedStyle(element).cursor === 'pointer')
    const isUsable = (element) =>
      element.checkVisibility({ visibilityProperty: true }) && !element.disabled && element.getClientRects()[0]?.width
    listed = [...elementsIn(document)].filter((element) => isControl(element) && isUsable(element))
    return listed.map((element, number) => {
      const props = reactPart(element, 'Props')
      const handler = String(props?.onClick ?? props?.onChange ?? element.className).slice(0, 200)
      const dialog = element.closest(DIALOGS) !== null
      return {
        number,
        kind: kindOf(element),
        name: nameOf(element),
        view: ownerOf(element),
        handler,
        dialog,
        confirms: isInConfirmation(element),
      }
    })
  }

  // Gives a point at which a click reaches the element, or else describes what is in the way.
  watch.reach = (target) => {
    const element =
      typeof target === 'number'
        ? listed[target]
        : [...document.querySelectorAll(target)].find((one) => one.checkVisibility())
    if (!element?.isConnected) return {}
    element.scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' })
    const { left, top, width, height } = element.getBoundingClientRect()
    const points = SHARES.flatMap((down) => SHARES.map((across) => [left + width * across, top + height * down]))
    const hitAt = (point) => element.getRootNode().elementFromPoint(...point)
    const point = points.find(
      (one) => element.contains(hitAt(one)) || [...(element.labels ?? [])].some((label) => label.contains(hitAt(one))),
    )
    const cover = hitAt(points[0])
    if (point || !cover || cover.contains(element)) return { point }
    const tag = [cover.localName + (cover.id && `#${cover.id}`), ...cover.classList].slice(0, 3).join('.')
    const asks = Boolean(
      cover.closest(`${DIALOGS}, ${CONTROLS}`) ||
        cover.querySelector(CONTROLS) ||
        document.querySelector('[aria-modal=true]'),
    )
    return { cover: { tag, view: ownerOf(cover), asks, point: points[0] } }
  }

  watch.chooseAnother = (number) => {
    const select = listed[number]
    select.selectedIndex = (select.selectedIndex + 1) % select.length
    select.dispatchEvent(new Event('change', { bubbles: true }))
  }

  // Whether a plugin has put its own view in place of the host's, in this slot or in one around it.
  watch.isReplaced = (slot) =>
    watch
      .views()
      .some((view) => view.shown && !view.id && (view.slot === 'root' || `${slot}.`.startsWith(`${view.slot}.`)))
})()
