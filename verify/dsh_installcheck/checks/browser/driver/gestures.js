// Says what a user can do with an element, from the handlers that it has. React and the DOM each keep their own.
;(() => {
  const watch = window.dshInstallcheck
  const PRESSES = ['pointerdown', 'mousedown', 'pointerup', 'mouseup']
  // The events for which each gesture is made. A click needs no name.
  const EVENTS = {
    '': ['click', 'change', ...PRESSES],
    'double click': ['dblclick', 'doubleclick'],
    'right click': ['contextmenu'],
    hover: ['mouseenter', 'mouseover', 'pointerenter', 'pointerover'],
    drag: ['dragstart', 'pointerdown', 'mousedown'],
    keys: ['keydown', 'keyup'],
  }
  const ONLY_STOPS_THE_EVENT = /^[^{=]*(=>)?[\s{]*(return )?(\w+\.(stopPropagation|preventDefault)\(\)[\s;,]*)*}?$/
  const listeners = new WeakMap()
  /** @type {Map<string, string[]>} The event and the text of each listener on the whole window. */
  const ofWindow = new Map()
  watch.windowListeners = () => [...ofWindow.values()]

  const { addEventListener } = EventTarget.prototype
  EventTarget.prototype.addEventListener = function (type, listener, ...rest) {
    if (this instanceof Element) listeners.set(this, { ...listeners.get(this), [type]: listener })
    else if ([window, document].includes(/** @type {Untyped} */ (this ?? window)))
      ofWindow.set(`${type} ${listener}`, [type, String(listener)])
    return addEventListener.call(this ?? window, type, listener, ...rest)
  }

  watch.reactPart = (element, part) =>
    element[Object.keys(element).find((key) => key.startsWith(`__react${part}$`)) ?? '']

  // React listens for every event on the elements that it draws into, and gives each clickable one an empty `onclick`.
  function ownHandlers(element) {
    const props = watch.reactPart(element, 'Props')
    const isContainer = Object.keys(element).some((key) => key.startsWith('_reactListening'))
    const names = props ? Object.keys(props) : ['onclick', 'oncontextmenu', 'ondblclick', 'onmousedown', 'onkeydown']
    const given = names
      .filter((name) => name.startsWith('on'))
      .map((name) => [name.slice(2).toLowerCase(), (props ?? element)[name]])
    const added = isContainer || element.matches('html, body') ? [] : Object.entries(listeners.get(element) ?? {})
    return [...given, ...added].filter(([, handler]) => handler && !ONLY_STOPS_THE_EVENT.test(handler))
  }

  /** Gives the text of the handlers for each gesture that an element listens for. */
  watch.gesturesOf = (element) => {
    const handlers = ownHandlers(element)
    const found = {}
    for (const [gesture, events] of Object.entries(EVENTS)) {
      const texts = handlers.filter(([event]) => events.includes(event)).map(([, one]) => String(one).slice(0, 200))
      if (texts.length) found[gesture] = texts.join('\n')
    }
    return found
  }
})()
