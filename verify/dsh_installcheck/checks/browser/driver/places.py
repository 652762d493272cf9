"""The places of dsh's page, and how a user gets to each."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from playwright.async_api import Error

from dsh_installcheck.checks.browser.driver.gestures import perform
from dsh_installcheck.checks.browser.driver.roster import Control, Roster, without_numbers
from dsh_installcheck.checks.browser.driver.values import Values
from dsh_installcheck.checks.browser.driver.watched_page import WatchedPage
from dsh_installcheck.checks.browser.facts import FIRST_SCREEN

SESSION_ROW = "[role=treeitem]:not([aria-expanded])"
MESSAGE = '[data-slot="conversation.chat.node"]'
# Older hosts have a button for the settings, and newer ones a menu.
SETTINGS_BUTTON = 'button:has([data-slot="settings.trigger"]), [data-slot="settings.launcher"] button'
SETTINGS = '[data-slot="settings.section"]'
# The names of buttons that close or minimise what they are in. These only decide the order of presses.
CLOSES = re.compile(
    r"close|cancel|back|collapse|hide|minimi[sz]e|关闭|取消|返回|收起|最小化|^[\u00d7\u2715\u2716\u2013\u2014\u2212]$",
    re.IGNORECASE,
)
MOST_TRIES, MOST_PRESSES_ON_A_COVER = 6, 12


class Stop(NamedTuple):
    """A tab, page or option that the host shows."""

    kind: str
    name: str
    in_dialog: bool
    # How many of the same name come before it.
    namesakes: int


class BlockedError(Exception):
    """A user could not go on. `cover` describes the element that is in the way, if there is one."""

    def __init__(self, reason: str, cover: dict[str, Any] | None = None) -> None:
        super().__init__(reason)
        self.cover = cover


class Places:
    def __init__(self, watched: WatchedPage) -> None:
        self.watched, self.page = watched, watched.page
        self.patience_ms = watched.task.patience_seconds * 1000
        # Whether a control of the plugin was pressed to get something out of the way.
        self.has_dismissed = False
        # Whether the way to a place is itself being tried. It must then be open to the mouse.
        self.is_judged = False
        self._roster, self.values = Roster(), Values()
        self._usual = {without_numbers(landmark) for landmark in watched.task.usual or ()}

    async def appears(self, selector: str, what: str, state: Any = "visible") -> None:
        try:
            await self.page.locator(selector).first.wait_for(state=state, timeout=self.patience_ms)
        except Error:
            raise BlockedError(f"{what} does not appear") from None

    async def click(self, selector: str, what: str) -> None:
        """Click as a user does, at a point that is not covered. Try to dismiss what covers it."""
        await self.appears(f"{selector} >> visible=true", what)
        for attempt in range(MOST_TRIES):
            reach = await self.watched.ask("reach", selector)
            if reach.get("point"):
                break
            if not self.is_judged and await self.watched.ask("pressByKeyboard", selector):
                return
            await self._dismiss(selector, attempt, reach.get("cover"))
        else:
            reach = await self.watched.ask("reach", selector)
        if not reach.get("point"):
            raise BlockedError(f"{what} cannot be clicked", reach.get("cover"))
        await self.page.mouse.click(*reach["point"])

    async def _dismiss(self, selector: str, attempt: int, cover: dict[str, Any] | None) -> None:
        await self.welcome()
        await self.page.keyboard.press("Escape")
        if attempt == 1 and cover:
            await self.page.mouse.click(*cover["point"])
        elif attempt == 2 and self.watched.task.presses:
            await self._press_on_cover(selector)
        await self.page.wait_for_timeout(self.patience_ms / 100 * (1 + attempt**2))

    async def _press_on_cover(self, selector: str) -> None:
        """Press the buttons of what covers an element, until it is free."""
        tried, earlier = set[str](), self.watched.control
        for _ in range(MOST_PRESSES_ON_A_COVER):
            cover = (await self.watched.ask("reach", selector)).get("cover")
            buttons = await self._buttons_of(cover) if cover else []
            if not buttons:
                break
            # A notice of several pages needs its last button more than once.
            button = next((one for one in _likeliest_to_close(buttons) if one["label"] not in tried), buttons[-1])
            tried.add(button["label"])
            self.watched.control, self.has_dismissed = button["label"], True
            await self.press(button)
            await self.watched.settle()
        self.watched.control = earlier

    async def _buttons_of(self, cover: dict[str, Any]) -> list[Control]:
        """List the buttons within reach in the cover's view. A dialog's backdrop may be outside its view."""
        buttons = [one for one in await self.own_controls() if one["kind"] in ("button", "page") and not one["gesture"]]
        inside = [one for one in buttons if one["view"] == cover.get("view")]
        if inside or not cover["asks"]:
            buttons = inside
        return [one for one in buttons if (await self.watched.ask("reach", one["number"])).get("point")]

    async def controls(self) -> list[Control]:
        found: list[Control] = await self.watched.ask("controls")
        for control in found:
            control.setdefault("view", None)
        landmarks = (f"{one['kind']} {one['name']}" for one in found if one["kind"] in ("tab", "page", "option"))
        if self.watched.task.usual is None:
            self.watched.visit.landmarks = sorted({*self.watched.visit.landmarks, *landmarks})
        return found

    async def own_controls(self) -> list[Control]:
        """List the plugin's controls, each with its label."""
        own = [one for one in await self.controls() if one["view"] is not None]
        self._roster.label(own)
        self.values.note(own)
        return own

    async def stops(self, kind: str, *, in_dialog: bool, also_hosts: object) -> list[Stop]:
        """List the tabs, pages or options that the host shows for the plugin, and its own if `also_hosts` is true."""
        names = [one["name"] for one in await self._of_the_host(kind, in_dialog)]
        stops = [Stop(kind, name, in_dialog, names[:place].count(name)) for place, name in enumerate(names)]
        return [stop for stop in stops if also_hosts or self._is_added(stop)]

    async def _of_the_host(self, kind: str, in_dialog: bool) -> list[Control]:
        wanted = (kind, in_dialog, None)
        return [one for one in await self.controls() if (one["kind"], one["dialog"], one["view"]) == wanted]

    def _is_added(self, stop: Stop) -> bool:
        return self.watched.task.usual is not None and without_numbers(f"{stop.kind} {stop.name}") not in self._usual

    async def press(self, control: Control) -> bool:
        visit, earlier = self.watched.visit, self.watched.visit.last_control
        # A press may end the host, and the tour with it.
        visit.last_control = self.watched.control or earlier
        if not (is_pressed := await perform(self.watched, control)):
            visit.last_control = earlier
        return is_pressed

    async def open(self, stop: Stop) -> bool:
        """Press a tab or page of the host, and wait for its content. A number in its name may have changed."""
        shown = await self._of_the_host(stop.kind, stop.in_dialog)
        named = [one for one in shown if one["name"] == stop.name]
        alike = [one for one in shown if without_numbers(one["name"]) == without_numbers(stop.name)]
        for control in (named or alike)[stop.namesakes :]:
            if await self.press(control):
                await self.watched.settle()
                return True
        return False

    async def welcome(self) -> None:
        """Close the notices that the host shows to a new user."""
        button = self.watched.notice_button
        for _ in range(3):
            if not await button.count():
                return
            with suppress(Error):
                await button.first.evaluate("(button) => button.click()", timeout=1000)
            await self.watched.settle()

    async def enter_first_screen(self) -> None:
        self.watched.place = FIRST_SCREEN
        if self.watched.task.has_session:
            with suppress(BlockedError):
                await self.appears("[role=treeitem]", "the list of conversations", "attached")
        await self.watched.settle()
        await self.welcome()

    async def enter_conversation(self) -> None:
        self.watched.place = "a conversation"
        # The host opens the current group by itself, a moment after it has listed it.
        await self.page.locator("[role=treeitem][aria-expanded=false]").evaluate_all(
            "(groups) => groups.forEach((group) => group.click())"
        )
        # The new, empty conversation is selected, and the others follow it.
        other = f"{SESSION_ROW}:not([aria-selected=true])"
        await self.appears(f"{other}, {MESSAGE}", "the list of conversations", "attached")
        # Once the conversation is open, the host may list no other.
        if not await self.page.locator(MESSAGE).count():
            await self.click(other, "the list of conversations")
        await self.appears(MESSAGE, "the conversation", "attached")
        await self.watched.settle()

    async def enter_settings(self) -> None:
        self.watched.place = "the settings"
        await self.click(SETTINGS_BUTTON, "the button for the settings")
        await self.appears(f"{SETTINGS}, [role=menuitem]", "the settings dialog", "attached")
        if not await self.page.locator(SETTINGS).count():
            await self.click("[role=menuitem]", "the menu item for the settings")
        await self.appears(SETTINGS, "the settings dialog", "attached")
        await self.watched.settle()


def _likeliest_to_close(buttons: list[Control]) -> list[Control]:
    """Sort by name, and then from both ends: a window has that button either first, in a corner, or last."""

    def rank(place: int) -> tuple[bool, int, int]:
        return not CLOSES.search(buttons[place]["name"]), min(place, len(buttons) - 1 - place), -place

    return [buttons[place] for place in sorted(range(len(buttons)), key=rank)]
