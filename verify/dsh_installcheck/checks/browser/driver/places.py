"""The places of dsh's page, and how a user gets to each."""

import re
from contextlib import suppress
from typing import Any

from playwright.async_api import Error

from dsh_installcheck.checks.browser.driver.watched_page import WatchedPage

WELCOME = re.compile("^(Continue|Configure later|继续|稍后配置)$")
SESSION_ROW = "[role=treeitem]:not([aria-expanded])"
MESSAGE = '[data-slot="conversation.chat.node"]'
# Older hosts have a button for the settings, and newer ones a menu.
SETTINGS_BUTTON = 'button:has([data-slot="settings.trigger"]), [data-slot="settings.launcher"] button'
SETTINGS = '[data-slot="settings.section"]'
Control = dict[str, Any]


class BlockedError(Exception):
    """A user could not go on. `cover` describes the element that is in the way, if there is one."""

    def __init__(self, reason: str, cover: dict[str, Any] | None = None) -> None:
        super().__init__(reason)
        self.cover = cover


class Places:
    def __init__(self, watched: WatchedPage) -> None:
        self.watched, self.page = watched, watched.page
        self.patience_ms = watched.task.patience_seconds * 1000

    async def appears(self, selector: str, what: str, state: Any = "visible") -> None:
        try:
            await self.page.locator(selector).first.wait_for(state=state, timeout=self.patience_ms)
        except Error:
            raise BlockedError(f"{what} does not appear") from None

    async def click(self, selector: str, what: str) -> None:
        """Click as a user does, at a point that is not covered. Try to dismiss what covers it."""
        await self.appears(f"{selector} >> visible=true", what)
        reach = await self.watched.ask("reach", selector)
        for attempt in range(6):
            if reach.get("point"):
                await self.page.mouse.click(*reach["point"])
                return
            await self._dismiss(attempt, reach.get("cover"))
            reach = await self.watched.ask("reach", selector)
        raise BlockedError(f"{what} cannot be clicked", reach.get("cover"))

    async def _dismiss(self, attempt: int, cover: dict[str, Any] | None) -> None:
        await self.welcome()
        await self.page.keyboard.press("Escape")
        if attempt == 1 and cover:
            await self.page.mouse.click(*cover["point"])
        elif attempt > 1 and cover and cover["asks"] and self.watched.task.presses:
            # A notice has its button for closing either first, in a corner, or last.
            buttons = [one for one in await self.controls() if one["kind"] == "button" and one["view"] is not None]
            reachable = [one for one in buttons if (await self.watched.ask("reach", one["number"])).get("point")]
            if reachable:
                await self.press(reachable[0 if attempt == 3 else -1])
        await self.page.wait_for_timeout(self.patience_ms / 100 * (1 + attempt**2))

    async def controls(self) -> list[Control]:
        found: list[Control] = await self.watched.ask("controls")
        for control in found:
            control.setdefault("view", None)
        landmarks = (f"{one['kind']} {one['name']}" for one in found if one["kind"] in ("tab", "page", "option"))
        if self.watched.task.usual is None:
            self.watched.visit.landmarks = sorted({*self.watched.visit.landmarks, *landmarks})
        return found

    def is_added(self, control: Control) -> bool:
        """Whether the host shows this tab, page or option for a plugin."""
        usual = self.watched.task.usual
        return usual is not None and control["view"] is None and f"{control['kind']} {control['name']}" not in usual

    async def press(self, control: Control) -> bool:
        point = (await self.watched.ask("reach", control["number"])).get("point")
        if point and control["kind"] == "select":
            await self.watched.ask("chooseAnother", control["number"])
        elif point:
            await self.page.mouse.click(*point)
            if control["kind"] == "field":
                await self.page.keyboard.insert_text("sample")
        return bool(point)

    async def open(self, kind: str, name: str) -> bool:
        """Press a tab or page of the host, and wait for its content."""
        for control in reversed(await self.controls()):
            if (control["kind"], control["name"]) == (kind, name) and await self.press(control):
                await self.watched.settle()
                return True
        return False

    async def welcome(self) -> None:
        """Close the notices that the host shows to a new user."""
        button = self.page.get_by_role("dialog").get_by_role("button", name=WELCOME)
        for _ in range(3):
            if not await button.count():
                return
            with suppress(Error):
                await button.first.evaluate("(button) => button.click()", timeout=1000)
            await self.watched.settle()

    async def enter_first_screen(self) -> None:
        self.watched.place = "the first screen"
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
