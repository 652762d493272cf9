"""The order in which the page is used. The host's own abilities come first, before a press can change anything."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from playwright.async_api import Error

from dsh_installcheck.checks.browser.driver import abilities
from dsh_installcheck.checks.browser.driver.abilities import COMPOSER_SLOT, MODEL_SLOT, able_to
from dsh_installcheck.checks.browser.driver.anchors import note_what_is_awaited
from dsh_installcheck.checks.browser.driver.places import SESSION_ROW, BlockedError, Places, Stop
from dsh_installcheck.checks.browser.driver.pressing import Presser
from dsh_installcheck.checks.browser.driver.saved import wait_for_values
from dsh_installcheck.checks.browser.driver.steps import look_for_expected, play_steps
from dsh_installcheck.checks.browser.driver.watched_page import HEIGHT, WIDTH, WatchedPage
from dsh_installcheck.checks.browser.driver.whole_window import wanted_actions
from dsh_installcheck.checks.browser.facts import NARROW_WIDTH, SENDING, SETTINGS

MOST_COMMANDS = 8
OPENING = "open a conversation"
# A value that a reload rightly forgets is waited for this long.
RELOADED_SECONDS = 1.0
PHONE_WIDTH = 400
# The states of a conversation for which a plugin may be waiting. states.mjs has them by these names.
STATES = {
    "streaming": "a conversation whose reply is still coming",
    "approval": "a conversation that asks for an approval",
    "question": "a conversation that asks a question",
    "failure": "a conversation whose turn has failed",
}
Way = Callable[[], Awaitable[None]]
# What is done in a place. It is given the way to get there again.
Use = Callable[[Way], Awaitable[None]]


async def _only_look(_way: Way) -> None:
    pass


class Tour:
    def __init__(self, watched: WatchedPage) -> None:
        self.watched, self.page, self.task = watched, watched.page, watched.task
        self.places = Places(watched)
        self.presser = Presser(self.places)
        # The entries that the plugin adds to the slash menu.
        self._commands: list[Stop] = []

    async def run(self, address: str) -> None:
        watched, visit = self.watched, self.watched.visit
        visit.rendered = await watched.load(address)
        late = time.monotonic() + self.task.window_seconds
        if visit.rendered:
            await self.places.enter_first_screen()
            await look_for_expected(watched)
        else:
            visit.text = (await watched.ask("text"))[:2000]
        await self._note_start_failures(is_rendered=visit.rendered)
        visit.picture = await watched.picture()
        if visit.rendered and self.task.only:
            await self._press_only(self.task.only)
        elif visit.rendered:
            await self._use()
            await asyncio.sleep(late - time.monotonic())
            with suppress(Error):
                await watched.settle()
                await note_what_is_awaited(watched)
            # What is in a user's way in English would be there again.
            if all(ability.state == "worked" for ability in visit.abilities if ability.name in (OPENING, SETTINGS)):
                with suppress(BlockedError, Error):
                    await self._on_a_phone()
                    if await self._in_chinese():
                        await self._without_answers()

    async def _press_only(self, label: str) -> None:
        """Go to the likeliest place first. Only a control that waits for some state needs the whole tour."""
        self.presser.last = label
        with suppress(BlockedError, Error):
            if " in settings." in label:
                await self.places.enter_settings()
                await self._in_settings(self.presser.press_all)
            else:
                await self._to_conversation()
                await self._in_conversation()
        if not self.watched.visit.controls.get(label):
            await self._start_over(self.places.enter_first_screen)
            await self._use()

    async def _use(self) -> None:
        places, task, visit = self.places, self.task, self.watched.visit
        in_conversation = task.has_session and await able_to(
            places, OPENING, "sidebar.workspaces", Places.enter_conversation
        )
        # The host's notice comes late and closes slowly, so it may have hidden the first screen.
        visit.picture = visit.picture or await self.watched.picture()
        if task.steps:
            await play_steps(self.watched)
            await self._start_over(self._to_conversation)
        typed = await self._converse() if in_conversation else False
        if await able_to(places, SETTINGS, "sidebar.settings", Places.enter_settings):
            await self._in_settings(_only_look)
            await self.page.keyboard.press("Escape")
            await self._in_a_narrow_window(types=typed)
        parts = (
            [self._show_renderers, self._in_conversation, self._in_whole_window, self._pick_commands] if typed else []
        )
        if any(one.name == SENDING and one.state == "worked" for one in visit.abilities):
            parts.append(self._in_each_state)
        if not parts:
            parts = [partial(self.presser.press_all, self._to_conversation)]
        for part in (*parts, self._in_panels, self._press_in_settings, self._on_first_screen):
            try:
                await part()
            except (BlockedError, Error):
                await self._start_over(self._to_conversation)

    async def _converse(self) -> bool:
        places = self.places
        if not await able_to(places, abilities.TYPING, COMPOSER_SLOT, abilities.type_a_message):
            return False
        await able_to(places, SENDING, "conversation.chat.node", abilities.send_the_message)
        await able_to(places, "open the slash menu", COMPOSER_SLOT, abilities.open_slash_menu)
        self._commands = await places.stops("option", in_dialog=False, also_hosts=False)
        await able_to(places, "open the model list", MODEL_SLOT, abilities.open_model_list)
        return True

    async def _in_a_narrow_window(self, *, types: bool) -> None:
        watched, places = self.watched, self.places
        watched.place = "a narrow window"
        await watched.settle()
        wide = {control["label"] for control in await places.own_controls()}
        await self.page.set_viewport_size({"width": NARROW_WIDTH, "height": HEIGHT})
        await watched.settle()
        if types:
            await able_to(places, abilities.TYPING, COMPOSER_SLOT, abilities.type_a_message, is_narrow=True)
        # A plugin that shows a new control here may have put the sidebar into a drawer of its own.
        if {control["label"] for control in await places.own_controls()} <= wide:
            await able_to(places, SETTINGS, "sidebar.settings", Places.enter_settings, is_narrow=True)
        await self.page.keyboard.press("Escape")
        await self.page.set_viewport_size({"width": WIDTH, "height": HEIGHT})
        await watched.settle()

    async def _start_over(self, way: Way) -> None:
        with suppress(BlockedError, Error):
            if await self.watched.load():
                await way()

    async def _to_conversation(self) -> None:
        await self.places.enter_first_screen()
        if self.task.has_session:
            await self.places.enter_conversation()

    async def _to(self, start: Way, *stops: Stop) -> None:
        await start()
        for stop in stops:
            await self.places.open(stop)

    async def _to_settings(self) -> None:
        await self.places.enter_first_screen()
        await self.places.enter_settings()

    async def _show_renderers(self) -> None:
        """Have the scripted model work on files, and use the tools and commands whose renderers have not been shown."""
        watched = self.watched
        watched.place = "a conversation in which the model has used tools"
        names = [view["id"] for view in watched.unshown("tool.", "conversation.chat.command") if view["keyed"]]
        if self.task.presses or self.task.usual is None:
            await watched.have_shown("calls", names)

    async def _in_each_state(self) -> None:
        watched = self.watched
        await self.page.keyboard.press("Escape")
        for state, place in STATES.items():
            watched.place, watched.control = place, ""
            if await watched.have_shown(state):
                await self.presser.press_all(self._to_conversation)
        watched.place = "a second conversation, whose model reports no usage"
        if not await watched.have_shown("another"):
            return
        await self.places.click(f"{SESSION_ROW}:not([aria-selected=true])", "the list of conversations")
        await watched.settle()
        await self.presser.press_all(self._to_conversation)

    async def _on_a_phone(self) -> None:
        """Some code runs only in a narrow window."""
        watched = self.watched
        if not (watched.sources.has("matchMedia(") and watched.sources.has("(max-width")):
            return
        await self.page.keyboard.press("Escape")
        watched.place, watched.control = "a narrow window", ""
        await self.page.set_viewport_size({"width": PHONE_WIDTH, "height": HEIGHT})
        await watched.settle()
        await self.presser.press_all(self.places.enter_first_screen)
        await self.page.set_viewport_size({"width": WIDTH, "height": HEIGHT})

    async def _in_chinese(self) -> bool:
        """Most users have the page in Chinese. The views are shown again, and nothing is pressed."""
        watched, values = self.watched, self.places.values
        # A cookie would outlast a restart for a user, but not for this tool, whose browser is then a new one.
        changed = [] if watched.sources.has("document.cookie") else values.take_changed()
        is_rendered = await watched.load_in_chinese()
        await self._note_start_failures(is_rendered=is_rendered)
        if is_rendered:
            with suppress(BlockedError):
                await self._to_conversation()
            expected = {one.key: one.value for one in changed}
            await self._show_views(lambda _way: wait_for_values(self.places, expected, RELOADED_SECONDS))
            watched.visit.saved = [one for one in changed if values.latest.get(one.key) == one.value]
        return is_rendered

    async def read_settings(self, address: str, saved: dict[str, str]) -> None:
        """After a restart, read the values in the settings as the last load before it did."""
        self.watched.visit.rendered = await self.watched.load_in_chinese(address)
        with suppress(BlockedError):
            await self._to_settings()
            await self._in_settings(lambda _way: wait_for_values(self.places, saved, self.task.patience_seconds / 2))
            self.watched.visit.values = self.places.values.latest

    async def _without_answers(self) -> None:
        """Let the plugin's requests to its host fail, so that the code for that runs."""
        watched = self.watched
        if not (watched.requests.count and self.task.presses):
            return
        watched.is_disturbed = True
        await watched.requests.cut_off()
        await self.page.keyboard.press("Escape")
        await self._show_views(lambda _way: self.presser.repeat_requests())

    async def _show_views(self, use: Use) -> None:
        watched, places = self.watched, self.places
        watched.place = "a conversation"
        await use(self._to_conversation)
        for tab in await places.stops("tab", in_dialog=False, also_hosts=self.task.usual is None):
            watched.place = f'the tab "{tab.name}"'
            if await places.open(tab):
                await use(partial(self._to, self._to_conversation, tab))
        await places.enter_settings()
        await self._in_settings(use)

    async def _note_start_failures(self, *, is_rendered: bool) -> None:
        for failure in await self.watched.ask("startFailures", not is_rendered):
            self.watched.note("start", failure["error"], failure.get("stack", ""))

    async def _in_conversation(self) -> None:
        watched = self.watched
        await abilities.write(self.places, "")
        await self._reveal(
            "sidebar.session.row", "sidebar.workspaces.session", hover=SESSION_ROW, click=f"{SESSION_ROW} button"
        )
        await self.page.keyboard.press("Escape")
        await self._reveal("sidebar.right", click='[data-slot="conversation.session.header.corner"] button')
        await self._reveal("conversation.details", "details", click='[data-slot="tool.call.toolview"] [role=button]')
        tabs = await self.places.stops("tab", in_dialog=False, also_hosts=True)
        in_hosts_tabs = watched.unshown("conversation.trajectory")
        for tab in await self.places.stops("tab", in_dialog=False, also_hosts=in_hosts_tabs):
            watched.place = f'the tab "{tab.name}"'
            if await self.places.open(tab):
                await self.presser.press_all(partial(self._to, self._to_conversation, tab))
        watched.place = "a conversation"
        if tabs:
            await self.places.open(tabs[0])
        await self.presser.press_all(self._to_conversation)

    async def _in_whole_window(self) -> None:
        watched = self.watched
        for label, action in (await wanted_actions(watched)).items() if self.task.presses else ():
            watched.place, watched.control = "a conversation", label
            watched.visit.last_control = label or watched.visit.last_control
            # Playwright refuses the name of a key that it does not know.
            with suppress(Error):
                await action()
            await watched.settle()
            await self.presser.press_all(self._to_conversation)

    async def _reveal(self, *slots: str, click: str, hover: str = "") -> None:
        """Press a control of the host behind which the plugin has a view that was not shown yet."""
        if not self.watched.unshown(*slots):
            return
        with suppress(Error):
            if hover:
                await self.page.locator(hover).last.hover(timeout=1000)
                await self.watched.settle()
            await self.page.locator(f"{click} >> visible=true").first.click(timeout=1000)
            await self.watched.settle()

    async def _pick_commands(self) -> None:
        """Choose each entry that the plugin adds to the slash menu."""
        controls = self.watched.visit.controls
        for command in self._commands[:MOST_COMMANDS] if self.task.presses else ():
            await self.page.keyboard.press("Escape")
            await abilities.open_slash_menu(self.places)
            self.watched.control = label = f'"{command.name}" in the slash menu'
            controls[label] = await self.places.open(command)
            await self.presser.press_all(self._to_conversation)

    async def _in_panels(self) -> None:
        """Open the panels that the sidebar of a newer host lists. Its page of plugins has slots too."""
        watched, places = self.watched, self.places
        for panel in await places.stops("page", in_dialog=False, also_hosts=watched.unshown("plugins.")):
            watched.place = f'the panel "{panel.name}"'
            if await places.open(panel):
                for package in self.task.scripts if watched.unshown("plugins.") else ():
                    with suppress(Error):
                        await self.page.locator(f'[data-plugin-package="{package}"] button').first.click()
                        await watched.settle()
                await self.presser.press_all(partial(self._to, places.enter_first_screen, panel))

    async def _in_settings(self, use: Use) -> None:
        watched, places = self.watched, self.places
        in_hosts_pages = self.task.usual is None or any(
            view["slot"].startswith("settings.") and view["slot"] != "settings.section"
            for view in watched.views.values()
        )
        for page in await places.stops("page", in_dialog=True, also_hosts=in_hosts_pages):
            watched.place = f'the page "{page.name}" of the settings'
            if not await places.open(page):
                continue
            tabs = await places.stops("tab", in_dialog=True, also_hosts=self.task.usual is None)
            await use(partial(self._to, self._to_settings, page))
            for tab in tabs:
                if await places.open(tab):
                    await use(partial(self._to, self._to_settings, page, tab))

    async def _press_in_settings(self) -> None:
        if any(view["slot"].startswith("settings.") and view["shown"] for view in self.watched.views.values()):
            await self.places.enter_settings()
            await self._in_settings(self.presser.press_all)

    async def _on_first_screen(self) -> None:
        """Press what only a fresh page shows: the views of the first screen, and a window that was put away."""
        views = self.watched.views.values()
        if self.places.has_dismissed or any(view["slot"].startswith("conversation.hero") for view in views):
            await self._start_over(self.places.enter_first_screen)
            await self.presser.press_all(self.places.enter_first_screen)
