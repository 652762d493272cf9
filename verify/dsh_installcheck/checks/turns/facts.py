from typing import Any

from msgspec import field

from dsh_installcheck.bundle.observation import Observed

WORKSPACE = CONTROL = "turns"
# These, and the types below, are of the first sequence alone.
HEADLESS_CONTROL, RELOAD, RESUME_REMOVED = "headless", "reload", "resume-removed"


class SessionLog(Observed):
    id: str
    version: int | None = None
    error: str = ""
    events: list[dict[str, Any]] = field(default_factory=list)


class Probed(Observed):
    sessions: list[SessionLog] = field(default_factory=list)


class Comparisons(Observed):
    """Whether each text of the scenario was found, in its order."""

    results: list[bool]
    request_text: list[bool]
    log_text: list[bool]
    # The steps in which the model was sent the last prompt.
    remembered: list[str]


def turn_step(number: int) -> str:
    return f"turn-{number}"


def resume_step(number: int, part: str = "") -> str:
    return f"resume-{number}-{part}".removesuffix("-")


def call_id(step: str) -> str:
    return f"installcheck_{step}_call"


def requests_file(step: str) -> str:
    return f"{step}.requests.jsonl"
