"""What a user does in the host's own page. The judge compares each with the control."""

import time
from collections.abc import Awaitable, Callable

from dsh_installcheck.checks.browser.driver.places import BlockedError, Places
from dsh_installcheck.checks.browser.facts import REPLY, Ability

COMPOSER_SLOT, MODEL_SLOT = "conversation.composer.bar", "conversation.input.model"
MESSAGE_BOX = f'[data-slot="{COMPOSER_SLOT}"] :is(textarea, [contenteditable=true])'
GREETING = "Hello from the page"
TYPING = "type in the message box"


async def able_to(
    places: Places, name: str, slot: str, act: Callable[[Places], Awaitable[None]], *, is_narrow: bool = False
) -> bool:
    """Try something, and record how it went. `slot` is where a plugin may offer its own way of doing that."""
    watched, ability = places.watched, Ability(name, "worked")
    watched.control = watched.last_logged = ""
    places.is_judged = True
    try:
        await _at_most_twice(places, act)
    except BlockedError as blocked:
        cover, ability.detail = blocked.cover, str(blocked)
        await watched.settle()
        if cover:
            ability.slot = (cover.get("view") or "").partition(" ")[0]
            where = f" of the view {ability.slot}" if ability.slot else ""
            ability.detail += f", since the element {cover['tag']}{where} covers it"
        replaced = await watched.ask("isReplaced", slot)
        ability.state = "replaced" if replaced else "failed" if not cover else "asks" if cover["asks"] else "covered"
        ability.picture, ability.logged = await watched.picture(), watched.last_logged
    finally:
        places.is_judged = False
    (watched.visit.narrow if is_narrow else watched.visit.abilities).append(ability)
    return ability.state == "worked"


async def _at_most_twice(places: Places, act: Callable[[Places], Awaitable[None]]) -> None:
    """Try again unless something is in the way, since the host may have redrawn a control just as it was clicked."""
    try:
        await act(places)
    except BlockedError as blocked:
        if blocked.cover:
            raise
        await places.watched.settle()
        await act(places)


async def write(places: Places, text: str) -> None:
    """Replace the message box's text. The newer editor learns late of a selection, so each step waits."""
    keyboard = places.page.keyboard
    await places.click(MESSAGE_BOX, "the message box")
    if await _text_in_box(places):
        await keyboard.press("ControlOrMeta+a")
        await places.watched.settle()
        await keyboard.press("Backspace")
    await places.watched.settle()
    if text[:-1]:
        await keyboard.insert_text(text[:-1])
        await _arrives(places, text[:-1])
        await places.watched.settle()
    await keyboard.type(text[-1:])


async def _text_in_box(places: Places) -> str:
    text: str = await places.page.locator(MESSAGE_BOX).first.evaluate("(box) => box.value ?? box.textContent")
    return text


async def _arrives(places: Places, text: str) -> None:
    deadline = time.monotonic() + places.watched.task.patience_seconds
    while text not in await _text_in_box(places):
        if time.monotonic() > deadline:
            raise BlockedError("the typed text does not arrive in the message box")
        await places.watched.settle()


async def type_a_message(places: Places) -> None:
    await write(places, GREETING)
    await _arrives(places, GREETING)


async def send_the_message(places: Places) -> None:
    page = places.page
    await page.keyboard.press("Enter")
    # A plugin may make Enter begin a new line.
    await places.watched.settle()
    if GREETING in await _text_in_box(places):
        await page.keyboard.press("ControlOrMeta+Enter")
    await places.appears(f"text={REPLY} >> visible=true", "the reply")
    await places.watched.settle()


async def open_slash_menu(places: Places) -> None:
    await write(places, "/")
    await places.appears("[role=listbox] [role=option] >> visible=true", "the slash menu")
    await places.watched.settle()


async def open_model_list(places: Places) -> None:
    await places.page.keyboard.press("Escape")
    await places.click(f'[data-slot="{MODEL_SLOT}"] button', "the button for the model list")
    await places.appears(":is([role=menu], [role=listbox], [role=dialog]) >> visible=true", "the model list")
    await places.watched.settle()
    await places.page.keyboard.press("Escape")
