"""Whose fault it is when a turn does not end well."""

from dsh_installcheck.bundle.attempt import Attempt
from dsh_installcheck.bundle.conversation import Exchange, Outcome
from dsh_installcheck.bundle.record import Finding, Severity
from dsh_installcheck.formats.messages import CONNECTION_CODE, IMPORTED_BY_HOST, MISTAKE
from dsh_installcheck.judge.catalogue import finding

# The endings that no user could want. Any other is the plugin's own choice, or one that this tool does not know.
FAULTS = ("error", "stalled", "crashed", "endless")
# dsh's codes for a model that wants a key or cannot be reached.
UNREACHABLE = ("MISSING_CREDENTIAL", "INVALID_CREDENTIAL", "AUTH", "TRANSPORT", "TIMEOUT")
# Its code for any other throw, and for a provider that nothing has registered.
UNCLASSIFIED, NO_SUCH_PROVIDER = "UNKNOWN", "NO_ADAPTER"


def excuse(attempt: Attempt, turn: Exchange) -> str | None:
    """Why a turn that ended in an error says nothing against the plugin, if there is evidence of that."""
    if turn.ended != "error" or turn.requests or MISTAKE.search(turn.error):
        return None
    if _reached_own_provider(attempt, turn) or wants_access(turn):
        return f"the plugin brings a model or service that needs a key or a network ({turn.describe()})"
    return None


def doubt(attempt: Attempt, turn: Exchange) -> str | None:
    """Why a turn that did not complete, and has no excuse, may still be no fault of the plugin."""
    usual = attempt.usual_use
    if turn.completed or usual is None or MISTAKE.search(turn.error):
        return None
    if turn.ended not in FAULTS:
        return f"with the plugin, {turn.describe()}"
    if turn.asides > max(usual.turn.asides, 1):
        return f"the plugin asked the scripted model, whose answers are not real, and then: {turn.describe()}"
    if turn.ended == "stalled" and (turn.unreached or (not turn.requests and _reached_own_provider(attempt, turn))):
        return "it waits for a model or service of the plugin's own, which does not answer here"
    if turn.unreached and attempt.places(turn.stack):
        return f"a connection failed with {turn.unreached[0]}, and then the plugin threw {turn.describe()}"
    return None


def wants_access(turn: Exchange) -> bool:
    """By dsh's own code for the error, or because the error is that of a connection that really failed."""
    codes = CONNECTION_CODE.findall(turn.error) if turn.unreached is None else turn.unreached
    # fetch refuses some addresses before it connects.
    from_fetch = "fetch failed" in turn.error and "node:internal/deps/undici" in turn.stack
    return not turn.requests and (turn.code in UNREACHABLE or from_fetch or any(code in turn.error for code in codes))


def _reached_own_provider(attempt: Attempt, turn: Exchange) -> bool:
    usual = attempt.usual_use
    reached = turn.code != NO_SUCH_PROVIDER and (turn.routed or turn.code not in (UNCLASSIFIED, ""))
    return bool(usual and turn.provider != usual.turn.provider and reached)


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
