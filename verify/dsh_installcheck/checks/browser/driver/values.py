"""The values of the plugin's controls in the settings, from one load of the page to the next."""

from collections import Counter
from collections.abc import Iterator

from dsh_installcheck.checks.browser.driver.roster import Control
from dsh_installcheck.checks.browser.facts import Saved
from dsh_installcheck.formats.digests import bytes_digest

SLOTS = ("settings.", "plugins.")


class Values:
    def __init__(self) -> None:
        self._first: dict[str, Saved] = {}
        self.latest: dict[str, str] = {}

    def of(self, visible: list[Control]) -> Iterator[Saved]:
        alike = Counter[str]()
        for control in visible:
            if control["value"] is not None and not control["gesture"] and control["view"].startswith(SLOTS):
                alike[kind := f"{control['view']} {control['type']} {control['handler']}"] += 1
                yield Saved(_digest(f"{kind} {alike[kind]}"), control["label"], _digest(control["value"]))

    def note(self, visible: list[Control]) -> None:
        for one in self.of(visible):
            self._first.setdefault(one.key, one)
            self.latest[one.key] = one.value

    def take_changed(self) -> list[Saved]:
        """List the values that differ from the first ones, and forget the latest, since the page will load again."""
        latest, self.latest = self.latest, {}
        return [Saved(key, one.label, latest[key]) for key, one in self._first.items() if latest[key] != one.value]


def _digest(text: str) -> str:
    return bytes_digest(text.encode(errors="replace"))[:12]
