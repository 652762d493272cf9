"""What each instrument is for. A check names the one that it rests on in its checks.toml."""

from collections.abc import Callable
from dataclasses import dataclass

from dsh_installcheck.bundle import layout
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import conversations
from dsh_installcheck.facts.progress import always


@dataclass(frozen=True)
class Instrument:
    label: str
    needed: Callable[[Attempt], object]
    # True if a cell is inconclusive without the instrument. Otherwise a note says that it was not observed.
    decides: bool = True
    # The instrument's key in a result's `use`.
    step: str = ""


def _adds_presets(attempt: Attempt) -> bool:
    use = conversations(attempt.journal, layout.BOOT).use
    return bool(use and use.tried) or any("preset" in row.name for row in attempt.patch.inserted)


INSTRUMENTS = {
    "activation": Instrument("the rows' activation", always),
    "calls": Instrument("tool calls", lambda attempt: attempt.scenario.expect.call or attempt.scenario.expect.tools),
    "routes": Instrument("routes", lambda attempt: attempt.scenario.expect.route),
    "client": Instrument("client bundles", lambda attempt: attempt.manifest.has_client),
    "turns": Instrument("turns", lambda attempt: attempt.holds_sessions, step="turn"),
    "presets": Instrument("presets", _adds_presets),
    "reopening": Instrument("reopening a session", lambda attempt: attempt.holds_sessions, step="reopen"),
    "restarts": Instrument("the second start", always, step="second_start"),
    "toggles": Instrument("switching rows off and on", lambda attempt: attempt.uses, decides=False, step="toggle"),
    "logs": Instrument("logs", lambda attempt: attempt.uses, decides=False),
    "residue": Instrument("residue", always, decides=False),
    "leaks": Instrument("leaks", always, decides=False),
    "conversations": Instrument("longer conversations", lambda attempt: attempt.uses and attempt.holds_sessions),
    "browser": Instrument("the browser", always),
    "features": Instrument("made-up calls", always),
    "memory": Instrument("memory", always, decides=False),
    "usage": Instrument("a model that reports no usage", lambda attempt: attempt.uses, decides=False),
    "damage": Instrument("a start after use", always, decides=False),
    "strangers": Instrument("requests from other sites", always, decides=False),
    "surroundings": Instrument("odd workspaces", always, decides=False),
    "saving": Instrument("saved settings", always, decides=False),
    "appearing": Instrument("what never appears in the page", always, decides=False),
    "narrow": Instrument("a narrow window", always, decides=False),
    "live": Instrument("live installs", always, decides=False),
}
