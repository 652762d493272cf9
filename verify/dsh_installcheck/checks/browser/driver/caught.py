"""Watch the TypeErrors of the browser halves through the debugger, which also sees those that something catches."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from playwright.async_api import CDPSession, Error

from dsh_installcheck.bundle.observation import Throw
from dsh_installcheck.checks.browser.driver.sources import Sources
from dsh_installcheck.checks.browser.facts import Fault

# Code that throws all the time would seem to hang if it were paused each time.
MOST_PAUSES = 500
# A browser also refuses a value with a TypeError, as in `new URL(typed)`, and code may rely on that.
LACKS_A_MEMBER = re.compile(r"TypeError: (Cannot read properties of|.* is not a function)")


@dataclass
class Caught:
    fault: Fault
    # Whether the page has shown the error's message to the user.
    is_shown: bool = False


class CaughtErrors:
    def __init__(self, devtools: CDPSession, sources: Sources, fault_here: Callable[[str, str, str], Fault]) -> None:
        self._devtools, self._sources, self._fault_here = devtools, sources, fault_here
        self._by_place: dict[str, Caught] = {}
        self._unlooked: list[Caught] = []
        self._pauses = 0

    async def start(self) -> None:
        self._devtools.on("Debugger.paused", self._on_pause)
        # Each pause costs a round trip, and the host's own scripts throw often.
        others = f"^(?!.*(?:{'|'.join(map(re.escape, self._sources.addresses))}))"
        await self._devtools.send("Debugger.setBlackboxPatterns", {"patterns": [others], "skipAnonymous": True})
        await self._devtools.send("Debugger.setPauseOnExceptions", {"state": "all"})

    async def _on_pause(self, event: dict[str, Any]) -> None:
        error = event.get("data") or {}
        message, _, frames = error.get("description", "").partition("\n    at ")
        place = frames.partition("\n")[0]
        if LACKS_A_MEMBER.match(message) and place not in self._by_place:
            self._by_place[place] = Caught(self._fault_here("caught", message, f"\n    at {frames}"))
            self._unlooked.append(self._by_place[place])
        self._pauses += 1
        with suppress(Error):
            if self._pauses == MOST_PAUSES:
                await self._devtools.send("Debugger.setPauseOnExceptions", {"state": "none"})
            await self._devtools.send("Debugger.resume")

    async def look_in_page(self, text: Callable[[], Awaitable[str]]) -> None:
        unlooked, self._unlooked = self._unlooked, []
        shown = await text() if unlooked else ""
        for caught in unlooked:
            caught.is_shown = caught.fault.error.removeprefix("TypeError: ") in shown

    async def mistakes(self, are_untested_mistakes: Callable[[list[Throw]], Awaitable[list[bool]]]) -> list[Fault]:
        """List the errors that the page showed, and those that no input or answer can have caused."""
        found = list(self._by_place.values())
        throws = [Throw(one.fault.error, self._sources.placed(one.fault.stack)) for one in found]
        for caught, is_mistake in zip(found, await are_untested_mistakes(throws) if found else [], strict=True):
            caught.fault.fixed, caught.fault.hidden = is_mistake, True
        return [caught.fault for caught in found if caught.is_shown or caught.fault.fixed]
