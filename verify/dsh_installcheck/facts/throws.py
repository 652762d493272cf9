"""What a throw means. This one rule serves both halves and every step."""

import re
from typing import Literal

from dsh_installcheck.bundle.observation import Throw
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.messages import (
    IMPORTED_BY_HOST,
    MISSING_EXPORT,
    MISSING_FILE,
    MISSING_METHOD,
    MISSING_PACKAGE,
)

Meaning = Literal[
    "mistake",  # A programming error in the plugin's code, which nothing could excuse.
    "hidden",  # The same, but the plugin catches it and answers in its own words, perhaps on purpose.
    "possible",  # A programming error, of which input that this tool made up may be the cause.
    "elsewhere",  # A programming error with no frame of the plugin. Only a control can show who caused it.
    "withheld",  # What the run withholds may be the cause: the network, a permission or a device.
    "refusal",  # Some code meant to throw it.
]
# Every made-up text and file name holds this word.
MADE_UP = "sample"
# Node's own errors have a code after the class. A SyntaxError at run time is JSON.parse refusing its input.
OF_THE_ENGINE = re.compile(r"(ReferenceError|TypeError|RangeError): ")
# A connection that fails is a TypeError in Node and in browsers. The other classes are a browser's.
WITHHELD = re.compile(
    r"TypeError: (fetch failed|Failed to fetch)|(Network|NotAllowed|NotSupported|NotFound|Abort|Security)Error"
)
# The innermost frame is inside Node, or inside the loader of a single-file host. Built-in functions have no file.
RAISED_BY_NODE = re.compile(r"(?:\s*at .*<anonymous>\)?\n)*\s*at (?:.* \(|async )?(?:node:|pkg/)")


def meaning_of(attempt: Attempt, throw: Throw, *, reads_input: bool = False, offline: bool = False) -> Meaning:
    """Judge a throw by its class and its frames.

    With `reads_input`, the code had read input that this tool made up. With `offline`, a connection had failed, so the
    code met unexpected data.
    """
    if WITHHELD.match(throw.error):
        return "withheld"
    if throw.escaped and not throw.deliberate and _lacks_its_own_file(attempt, throw.error):
        return "mistake"
    if throw.deliberate or not OF_THE_ENGINE.match(throw.error) or RAISED_BY_NODE.match(throw.stack):
        return "withheld" if offline else "refusal"
    if not attempt.places(throw.stack):
        return "elsewhere"
    if not is_certain(attempt, throw):
        if offline:
            return "withheld"
        if reads_input:
            # Code may check its input by trying to use it, and a date or a length that is out of range is bad input.
            return "refusal" if throw.hidden or throw.error.startswith("RangeError") else "possible"
    return "hidden" if throw.hidden else "mistake"


def is_certain(attempt: Attempt, throw: Throw) -> bool:
    """Whether the code would throw this with any input and any stored data, once it gets there."""
    return throw.fixed or throw.error.startswith("ReferenceError") or _calls_what_is_gone(attempt, throw.error)


def is_programming_error(attempt: Attempt, throw: Throw | None) -> bool:
    """Whether a failure in ordinary use is one that no missing key, file or network can excuse."""
    return throw is not None and meaning_of(attempt, throw) in ("mistake", "elsewhere")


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
