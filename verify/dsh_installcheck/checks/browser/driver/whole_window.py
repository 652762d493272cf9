"""What a user does that is aimed at no control. Each action is made only if the plugin listens for it."""

import re
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from dsh_installcheck.checks.browser.driver.watched_page import HEIGHT, WIDTH, WatchedPage
from dsh_installcheck.checks.browser.facts import REPLY

MOST_SHORTCUTS = 8
# Code waits about this long for a selection to be complete.
SELECTING_MS = 350
COMPARED_KEY = re.compile(r"""\.(?:key|code)(?:\.to\w+Case\(\))?\s*[!=]==?\s*["'`]([^"'`+\\]+)""")
MODIFIERS = {"Control": r"\.(ctrl|meta)Key", "Alt": r"\.altKey", "Shift": r"\.shiftKey"}
Action = Callable[[], Awaitable[None]]


async def wanted_actions(watched: WatchedPage) -> dict[str, Action]:
    """Give the actions by their labels. A shortcut has that of a control, and the others have none."""
    listeners = [(event, text) for event, text in await watched.ask("windowListeners") if watched.sources.has(text)]
    events, page = {event for event, _ in listeners}, watched.page
    keys = dict.fromkeys(
        key for event, text in listeners if event in ("keydown", "keyup") for key in shortcuts_in(text)
    )

    async def move_about() -> None:
        if events & {"scroll", "wheel"}:
            await page.mouse.move(WIDTH / 2, HEIGHT / 3)
            await page.mouse.wheel(0, -HEIGHT)
        for width in (WIDTH - 40, WIDTH) if "resize" in events else ():
            await page.set_viewport_size({"width": width, "height": HEIGHT})
        if events & {"selectionchange", "mouseup", "pointerup"}:
            await page.get_by_text(REPLY).last.dblclick(position={"x": 8, "y": 8}, timeout=1000)
            await page.wait_for_timeout(SELECTING_MS)

    shortcuts = {f'"{key}" on the keyboard': partial(page.keyboard.press, key) for key in [*keys][:MOST_SHORTCUTS]}
    return {"": move_about, **shortcuts} if events else {}


def shortcuts_in(handler: str) -> Iterator[str]:
    """List the keys with which a handler compares. It may want the modifiers that it reads, or rule them out."""
    modifiers = [name for name, pattern in MODIFIERS.items() if re.search(pattern, handler)]
    for key in COMPARED_KEY.findall(handler):
        yield from dict.fromkeys("+".join([*held, key]) for held in (modifiers, modifiers[:1], []))
