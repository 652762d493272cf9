"""The values of the plugin's controls in the settings, from one load of the page to the next."""

from collections import Counter

from dsh_installcheck.checks.browser.driver.roster import Control
from dsh_installcheck.checks.browser.facts import Saved
from dsh_installcheck.formats.digests import bytes_digest

SLOTS = ("settings.", "plugins.")


class Values:
    def __init__(self) -> None:
        self._first: dict[str, Saved] = {}
        self.latest: dict[str, str] = {}

    def note(self, visible: list[Control]) -> None:
        alike = Counter[str]()
        for control in visible:
            if control["value"] is not None and not control["gesture"] and control["view"].startswith(SLOTS):
                alike[kind := f"{control['view']} {control['type']} {control['handler']}"] += 1
                key, value = _digest(f"{kind} {alike[kind]}"), _digest(control["value"])
                self._first.setdefault(key, Saved(key, control["label"], value))
                self.latest[key] = value

    def take_changed(self) -> list[Saved]:
        """List the values that differ from the first ones, and forget the latest, since the page will load again."""
        latest, self.latest = self.latest, {}
        return [Saved(key, one.label, latest[key]) for key, one in self._first.items() if latest[key] != one.value]


def _digest(text: str) -> str:
    return bytes_digest(text.encode(errors="replace"))[:12]
