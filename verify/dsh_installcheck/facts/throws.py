"""What a throw in the plugin's code shows, when this tool made up the input."""

import re
from typing import Literal

from dsh_installcheck.bundle.observation import Observed
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.messages import (
    IMPORTED_BY_HOST,
    MISSING_EXPORT,
    MISSING_FILE,
    MISSING_METHOD,
    MISSING_PACKAGE,
    MISTAKE,
)

# A fault is certain if no input could excuse it, and possible if the input may be its cause.
Fault = Literal["certain", "possible"]
# Every made-up text and file name holds this word.
MADE_UP = "sample"


class Throw(Observed):
    error: str
    stack: str = ""
    # The code made this error itself, with `new`. Otherwise it comes from the engine or from Node.
    deliberate: bool = False
    # The plugin did not catch it.
    escaped: bool = False


def fault_in(attempt: Attempt, throw: Throw, *, reads_input: bool, offline: bool = False) -> Fault | None:
    """Judge a throw. `offline` means that a connection failed first, so the code met unexpected data."""
    if throw.deliberate:
        return None
    if throw.escaped and _lacks_its_own_file(attempt, throw.error):
        return "certain"
    if not (MISTAKE.match(throw.error) and attempt.places(throw.stack)):
        return None
    if throw.error.startswith("ReferenceError") or _calls_what_is_gone(attempt, throw.error):
        return "certain"
    # Node and JSON.parse refuse a bad value with these classes too, as they do for a setting that is still empty.
    if offline or not (throw.error.startswith("TypeError") and attempt.places(throw.stack.partition("\n")[0])):
        return None
    return "possible" if reads_input else "certain"


def _lacks_its_own_file(attempt: Attempt, error: str) -> bool:
    if IMPORTED_BY_HOST.search(error):
        return False
    if package := MISSING_PACKAGE.search(error):
        optional = (*attempt.manifest.table("optionalDependencies"), *attempt.manifest.table("peerDependenciesMeta"))
        return package[1] not in (*optional, MADE_UP)
    own = re.search(rf"ENOENT.*/node_modules/{re.escape(attempt.name)}/([^']+)'", error.replace("\\", "/"))
    module = MISSING_FILE.search(error)
    path = own[1] if own else module[1].rpartition(f"/{attempt.name}/")[2] if module else None
    return bool(MISSING_EXPORT.search(error)) or (path is not None and MADE_UP not in path)


def _calls_what_is_gone(attempt: Attempt, error: str) -> bool:
    members = attempt.control_report.members
    return any(service in members and name not in members[service] for service, name in MISSING_METHOD.findall(error))
