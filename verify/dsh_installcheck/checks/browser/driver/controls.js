// Finds the page's controls, says which are the plugins', and where a real click would reach one.
;(() => {
  const watch = window.dshInstallcheck
  const ROLES = ['button', 'tab', 'switch', 'checkbox', 'radio', 'menuitem', 'option'].map((role) => `[role=${role}]`)
  const TYPED = ['text', 'search', 'password', 'url', 'email', 'number'].map((type) => `[type=${type}]`)
  const FIELDS = `textarea, input:is(:not([type]), ${TYPED})`
  const INPUTS = 'input:is([type=checkbox], [type=radio], [type=range], [type=button], [type=submit])'
  const CONTROLS = [...ROLES, FIELDS, INPUTS, 'button, summary, select'].join()
  const DIALOGS = '[role=dialog], [role=alertdialog], dialog[open]'
  const SHARES = [0.5, 0.2, 0.8, 0.05, 0.95]
  const LONGEST_NAME = 300
  const serials = new WeakMap()
  let lastSerial = 0
  let listed = []

  const { reactPart } = watch

  // innerText would apply `text-transform`, and a secret must reach the redaction as it was written.
  function textOf(node) {
    if (node instanceof Text) return node.data.replace(/[ \t\r\n]+/g, ' ')
    if (!(node instanceof Element) || node.matches('textarea, style, script, noscript')) return ''
    const { display, visibility } = getComputedStyle(node)
    if (display === 'none' || visibility === 'hidden') return ''
    const text = [...node.childNodes].map(textOf).join('')
    return /^(inline|contents)/.test(display) && node.localName !== 'br' ? text : `\n${text}\n`
  }

  const linesOf = (text) =>
    text
      .split('\n')
      .map((line) => line.trim())
      .filter(Boolean)

  // The lines after the first describe a control, as in a menu.
  function nameOf(element) {
    const names = [element.ariaLabel, textOf(element.labels?.[0]), textOf(element), element.title, element.placeholder]
    return (linesOf(names.filter(Boolean).join('\n'))[0] ?? element.localName).slice(0, LONGEST_NAME)
  }

  // A component for buttons gives them all one handler, so those that it was given count too.
  function handlerOf(element) {
    const given = [reactPart(element, 'Props')]
    let outer = reactPart(element, 'Fiber')?.return
    while (outer && !(outer.stateNode instanceof Node)) {
      given.push(outer.memoizedProps)
      outer = outer.return
    }
    const handlers = given.map((props) => props?.onClick ?? props?.onChange).filter(Boolean)
    if (!given[0] && element.onclick) handlers.push(element.onclick)
    return handlers.map((handler) => String(handler).slice(0, 200)).join('\n')
  }

  // This tells an element from all others, even from those of an earlier load of the page.
  function identityOf(element) {
    if (!serials.has(element)) serials.set(element, ++lastSerial)
    return `${performance.timeOrigin} ${serials.get(element)}`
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
    // A backdrop, or a whole panel that has a handler.
    if (!element.matches(CONTROLS) && element.querySelector(CONTROLS)) return 'area'
    if (element.localName === 'button' && element.closest('nav')) return 'page'
    return element.ariaExpanded === 'false' || element.localName === 'summary'
      ? 'panel'
      : element.role === 'option'
        ? 'option'
        : 'button'
  }

  function stateOf(element) {
    if (element.matches('[type=checkbox], [type=radio]')) return String(element.checked)
    return element.matches(`${FIELDS}, select, [type=range]`) ? element.value : element.ariaChecked
  }

  // A confirmation is a small dialog that offers nothing but a few buttons.
  function isInConfirmation(element) {
    const dialog = element.closest(DIALOGS)
    const few = dialog && dialog.querySelectorAll(CONTROLS).length <= 3 && !dialog.querySelector(FIELDS)
    return Boolean(dialog?.role === 'alertdialog' || few)
  }

  // Lists each gesture of an element with its handlers. The host's own elements are only ever clicked.
  function usesOf(element) {
    const { '': click, hover, ...others } = watch.gesturesOf(element)
    const isOwn = (click ?? hover ?? Object.keys(others)[0]) !== undefined && ownerOf(element) !== undefined
    // A click brings the pointer there too.
    const first =
      element.matches(CONTROLS) || (isOwn && click) ? { '': handlerOf(element) || (click ?? '') } : { hover }
    return Object.entries(isOwn ? { ...first, ...others } : first).filter(
      ([gesture, handler]) => handler !== undefined && (isOwn || !gesture),
    )
  }

  watch.controls = () => {
    const isUsable = (element) =>
      element.checkVisibility({ visibilityProperty: true }) &&
      !element.disabled &&
      element.ariaDisabled !== 'true' &&
      element.getClientRects()[0]?.width
    const uses = [...elementsIn(document)].map((element) => [element, usesOf(element)])
    const usable = uses.filter(([element, gestures]) => gestures.length && isUsable(element))
    listed = usable.map(([element]) => element)
    return usable.flatMap(([element, gestures], number) => {
      const facts = {
        number,
        element: identityOf(element),
        kind: kindOf(element),
        type: element.getAttribute('type') ?? '',
        name: nameOf(element),
        view: ownerOf(element),
        classes: element.getAttribute('class') ?? '',
        dialog: element.closest(DIALOGS) !== null,
        value: stateOf(element),
        confirms: isInConfirmation(element),
      }
      return gestures.map(([gesture, handler]) => ({ ...facts, gesture, handler: gesture + handler }))
    })
  }

  watch.text = () => linesOf(textOf(document.body)).join('\n')

  // A target is the number of a listed control, or a selector.
  function elementOf(target) {
    if (typeof target === 'number') return listed[target]
    const visible = [...document.querySelectorAll(target)].filter((one) => one.checkVisibility())
    return (
      visible.find((one) => !one.closest('[inert]') && getComputedStyle(one).pointerEvents !== 'none') ?? visible[0]
    )
  }

  // Gives a point at which a click reaches the element, or else describes what is in the way.
  watch.reach = (target) => {
    const element = elementOf(target)
    if (!element?.isConnected) return {}
    element.scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' })
    const { left, top, width, height } = element.getBoundingClientRect()
    const points = SHARES.flatMap((down) => SHARES.map((across) => [left + width * across, top + height * down]))
    const hitAt = (point) => element.getRootNode().elementFromPoint(...point)
    const reaching = points.filter(
      (one) => element.contains(hitAt(one)) || [...(element.labels ?? [])].some((label) => label.contains(hitAt(one))),
    )
    // A click on a control inside the element would press that one.
    const isInner = (control) => control && control !== element && element.contains(control)
    const point =
      reaching.find((one) => !isInner(hitAt(one).closest(CONTROLS))) ??
      (typeof target === 'number' ? undefined : reaching[0])
    const cover = hitAt(points[0])
    if (reaching.length || !cover || cover.contains(element)) return { point }
    const tag = [cover.localName + (cover.id && `#${cover.id}`), ...cover.classList].slice(0, 3).join('.')
    const asks = Boolean(
      cover.closest(`${DIALOGS}, ${CONTROLS}`) ||
        cover.querySelector(CONTROLS) ||
        document.querySelector('[aria-modal=true]'),
    )
    return { cover: { tag, view: ownerOf(cover), asks, point: points[0] } }
  }

  // The keys would otherwise go to whatever had the focus before, such as the host's message box.
  watch.focus = (number) => {
    const element = listed[number]
    if (element.tabIndex < 0) element.tabIndex = -1
    element.focus()
  }

  // The keyboard reaches what is scrolled out of sight, or lies under a part of the plugin, unless that is modal.
  watch.pressByKeyboard = (target) => {
    const element = elementOf(target)
    const { cover } = watch.reach(target)
    const modal = [...document.querySelectorAll('[aria-modal=true], [role=alertdialog], :modal')].findLast((one) =>
      one.checkVisibility(),
    )
    const isKeptOut = cover && (cover.view === undefined || (modal && !modal.contains(element)))
    if (!element?.isConnected || isKeptOut) return false
    element.focus()
    element.dispatchEvent(new MouseEvent('click', { bubbles: true, cancelable: true, composed: true }))
    return true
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
