"""Press the plugin's own controls, and those that they reveal, to a bounded depth."""

import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress

from playwright.async_api import Error

from dsh_installcheck.checks.browser.driver.places import CLOSES, BlockedError, Places
from dsh_installcheck.checks.browser.driver.roster import Control

DEEPEST, MOST_PRESSES, MOST_RETURNS, MOST_REOPENINGS = 6, 120, 4, 4
# The rows of a list share a handler, so a few of them stand for all. One that runs new code does not count.
MOST_ALIKE = 3
# A field is filled before the button beside it is pressed, and a tab is left only when its content is done.
ORDER = {"field": 0, "select": 1, "panel": 2, "tab": 4, "page": 4, "area": 8}


class Presser:
    def __init__(self, places: Places) -> None:
        self.places, self.watched = places, places.watched
        # The count of presses is the bound. This one is only for a page that is very slow.
        self.deadline = time.monotonic() + 2 * self.watched.task.load_seconds
        self._depths: dict[str, int] = {}
        self._alike = Counter[str]()
        self._revealed_by: dict[str, str] = {}
        # For a control that vanished before its turn: the press that hid it, and the one before that.
        self._hidden_by: dict[str, list[str]] = {}
        self._shown, self._pressed = set[str](), list[str]()
        # The families whose presses make requests to the host.
        self._asking = set[str]()
        self._returns = 0
        # Nothing is pressed after the control with this label.
        self.last = ""

    async def press_all(self, come_back: Callable[[], Awaitable[None]]) -> None:
        """Press what is new in the present place. `come_back` gets there again from a fresh page."""
        place, depth, earlier = self.watched.place, 0, set(self._depths)
        while self._may_go_on:
            try:
                due = await self._due(depth)
                if due and (pressed := await self._press_first(due) or await self._press_after_closing(depth)):
                    depth = self._depths[pressed["label"]] + 1
                    continue
                self.watched.control = ""
                if await self.watched.let_time_pass():
                    continue
                # A press may have taken the whole view away. One control alone is often the other answer to a question.
                if due or len(set(self._waiting()) - earlier) <= 1:
                    break
                earlier = set(self._depths)
            except Error:
                # The control has left the page, or reloaded it.
                pass
            if not await self._return(come_back):
                break
            self.watched.place, depth = place, 0
        self.watched.control = ""

    @property
    def _may_go_on(self) -> bool:
        return self.last not in self._pressed and len(self._pressed) < MOST_PRESSES and time.monotonic() < self.deadline

    async def _due(self, depth: int) -> list[Control]:
        """List the controls that are still to be pressed, with the most recently revealed first."""
        known, due, visible = self.watched.visit.controls, [], await self.places.own_controls()
        for control in visible:
            label, family = control["label"], _family_of(control)
            if control["confirms"] and self._depths.setdefault(label, depth) > 0:
                continue
            if label not in known and self._alike[family] < MOST_ALIKE:
                self._alike[family] += 1
                known[label], self._revealed_by[label] = False, self.watched.control
                self._depths.setdefault(label, depth)
            if known.get(label) is False and self._depths[label] < DEEPEST and self.watched.task.presses:
                due.append(control)
        shown = {control["label"] for control in visible}
        self._hidden_by |= dict.fromkeys(self._shown - shown, self._pressed[-2:][::-1])
        self._shown = shown
        is_done = all(CLOSES.search(control["name"]) for control in due)
        return sorted(self._openers(visible) if is_done else [], key=self._order) + sorted(due, key=self._order)

    def _order(self, control: Control) -> tuple[int, int, bool]:
        """A click may take a control away, so it comes after its other gestures. Keys need a field's text."""
        is_late = control["gesture"] == ("keys" if control["kind"] == "field" else "")
        rank = 9 if CLOSES.search(control["name"]) else ORDER.get(control["kind"], 3)
        return -self._depths[control["label"]], rank, is_late

    def _waiting(self) -> list[str]:
        unpressed = (label for label, pressed in self.watched.visit.controls.items() if not pressed)
        return [
            label for label in unpressed if self.watched.task.presses and self._depths.get(label, DEEPEST) < DEEPEST
        ]

    def _openers(self, visible: list[Control]) -> list[Control]:
        """List the controls that may bring back others, which were hidden again before their turn."""
        openers = set(map(self._opener_of, set(self._waiting()) - self._shown))
        return [
            one for one in visible if one["label"] in openers and self._pressed.count(one["label"]) < MOST_REOPENINGS
        ]

    def _opener_of(self, label: str) -> str:
        """A heading that folded a section unfolds it again. What a tab hid was often shown by the press before."""
        for pressed in self._hidden_by.get(label, ()):
            if pressed in self._shown and self._pressed.count(pressed) == 1:
                return pressed
        opener = self._revealed_by[label]
        while opener and opener not in self._shown:
            opener = self._revealed_by.get(opener, "")
        return opener

    async def repeat_requests(self) -> None:
        """Press once more each kind of control in this place that has made a request."""
        while due := [one for one in await self.places.own_controls() if _family_of(one) in self._asking]:
            self._asking.remove(_family_of(due[0]))
            self.watched.control = due[0]["label"]
            await self.places.press(due[0])
            await self.watched.settle()
        self.watched.control = ""

    async def _press_first(self, due: list[Control]) -> Control | None:
        for control in due:
            self.watched.control, requests = control["label"], self.watched.requests.count
            if await self.places.press(control):
                self._pressed.append(control["label"])
                self.watched.visit.controls[control["label"]] = True
                await self.watched.settle()
                if self.watched.requests.count > requests:
                    self._asking.add(_family_of(control))
                if self._alike[_family_of(control)] >= MOST_ALIKE and await self.watched.take_coverage():
                    self._alike[_family_of(control)] -= 1
                return control
        return None

    async def _press_after_closing(self, depth: int) -> Control | None:
        """Close the menu or confirmation that is in the way. In the settings, Escape would close those too."""
        if (
            not any(control["confirms"] or control["kind"] == "option" for control in await self.places.controls())
            and "settings" in self.watched.place
        ):
            return None
        await self.places.page.keyboard.press("Escape")
        await self.watched.settle()
        return await self._press_first(await self._due(depth))

    async def _return(self, come_back: Callable[[], Awaitable[None]]) -> bool:
        self._returns += 1
        self.watched.control = ""
        with suppress(Error, BlockedError):
            if self._returns <= MOST_RETURNS and await self.watched.load():
                await come_back()
                return True
        return False


def _family_of(control: Control) -> str:
    return f"{control['view']}{control['handler'] or control['classes']}"
