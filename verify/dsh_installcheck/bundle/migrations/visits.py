"""Migrate a visit to the page from before sequence 3. It listed errors as text, and every logged error counted."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from dsh_installcheck.formats.node_json import decode_from_node

SLOT_CRASHED = "slot entry crashed in"
# These errors came from the tool's own blocking of requests.
OF_BLOCKING = ("ERR_BLOCKED_BY_CLIENT", "ERR_NAME_NOT_RESOLVED")
WITHHELD = re.compile(r"NotAllowedError|TypeError: Failed to fetch|NetworkError")


def todays_visit(data: bytes) -> bytes:
    old: dict[str, Any] = decode_from_node(data, dict[str, Any])
    pictures = {view["place"]: view.get("picture", "") for view in old.get("views", ())}
    faults = [{"kind": "start", "place": "the first screen", "error": line} for line in _at_load(old)]
    for error in old.get("placed", ()):
        line = error["text"].partition("\n    at ")[0]
        if line.startswith(SLOT_CRASHED) or (error["uncaught"] and not WITHHELD.match(line)):
            line = line.partition("': ")[2] if line.startswith(SLOT_CRASHED) else line
            faults.append(
                {"kind": "render", "place": error["place"], "error": line, "picture": pictures.get(error["place"], "")}
            )
    if old.get("text") and not (old.get("rendered") or faults):
        faults.append({"kind": "start", "place": "the first screen", "error": old["text"]})
    # A tour that ended early did not keep a cell from passing.
    kept = {
        key: old[key]
        for key in ("unavailable", "browser", "rendered", "text", "blocked", "missing", "failedStep")
        if key in old
    }
    kept.setdefault("rendered", False)
    return msgspec.json.encode({**kept, "faults": faults, "picture": "browser.png", "imitates": False})


def _at_load(old: dict[str, Any]) -> Iterator[str]:
    ours = (*OF_BLOCKING, *["Failed to fetch"] * bool(old.get("blocked")))
    for text in (*old.get("pageErrors", ()), *old.get("consoleErrors", ())):
        lines = (line.strip() for line in text.splitlines())
        yield from (
            line for line in lines if line and not line.startswith("at ") and not any(mark in line for mark in ours)
        )
