"""Whose fault it is when a turn does not end well."""

import re

from dsh_installcheck.bundle.attempt import Attempt
from dsh_installcheck.bundle.conversation import Exchange, Outcome
from dsh_installcheck.bundle.record import Finding, Severity
from dsh_installcheck.formats.messages import IMPORTED_BY_HOST
from dsh_installcheck.judge.catalogue import finding

FAULTS = ("error", "stalled", "crashed")
# dsh's codes for a model that wants a key or cannot be reached, and its code for any other throw.
UNREACHABLE, UNCLASSIFIED = ("MISSING_CREDENTIAL", "INVALID_CREDENTIAL", "AUTH", "TRANSPORT", "TIMEOUT"), "UNKNOWN"
# A model of the plugin's own throws plain errors.
WANTS_ACCESS = re.compile(
    r"api[ _-]?key|credential|access token|\b(log|sign)(ged|ed)?[ -]?in\b|unauthori[sz]ed|fetch failed"
    r"|\bE(CONNREFUSED|NOTFOUND|AI_AGAIN|NETUNREACH)\b",
    re.IGNORECASE,
)
MISTAKES = re.compile(r"ReferenceError|SyntaxError|TypeError: (?!fetch failed)")


def excuse(attempt: Attempt, turn: Exchange) -> str | None:
    """Why a turn that did not complete says nothing against the plugin, if that is so."""
    usual = attempt.usual_use
    if turn.completed or usual is None:
        return None
    if turn.ended not in FAULTS:
        return f"with the plugin, {turn.describe()}"
    if turn.requests or MISTAKES.search(turn.error):
        return None
    other_provider = turn.provider != usual.turn.provider and (turn.routed or turn.code != UNCLASSIFIED)
    if other_provider or wants_access(turn):
        return f"the plugin brings a model or service that needs a key or a network ({turn.describe()})"
    return None


def wants_access(turn: Exchange) -> bool:
    return not turn.requests and bool(turn.code in UNREACHABLE or WANTS_ACCESS.search(turn.error))


def failure(
    attempt: Attempt, check: str, summary: str, outcome: Outcome, log: str, severity: Severity | None = None
) -> Finding:
    reason = outcome.describe() if isinstance(outcome, Exchange) else outcome.error
    if IMPORTED_BY_HOST.search(reason):
        return finding(
            "host.missing-part", f"{summary}, in host code that cannot load: {reason}", log=log, severity=severity
        )
    at = attempt.places(outcome.stack)
    return finding(check, f"{summary}: {reason}", log=log, cause=attempt.cause(reason), severity=severity, at=at)
