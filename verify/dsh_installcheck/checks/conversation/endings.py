"""Whose fault it is when a turn does not end well."""

from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import Exchange
from dsh_installcheck.facts.throws import is_programming_error

# These endings are faults. Any other is the plugin's own choice, or one that this tool does not know.
FAULTS = ("error", "stalled", "crashed", "endless")
# dsh's codes for a throw that it cannot classify, and for a provider that nothing has registered.
UNCLASSIFIED, NO_SUCH_PROVIDER = "UNKNOWN", "NO_ADAPTER"


def excuse(attempt: Attempt, turn: Exchange) -> str | None:
    """Return why a turn's error is not the plugin's fault, if there is evidence of that."""
    if turn.ended != "error" or turn.requests or is_programming_error(attempt, turn.thrown):
        return None
    if _reached_own_provider(attempt, turn) or turn.wants_access:
        return f"the plugin brings a model or service that needs a key or a network ({turn.describe()})"
    return None


def doubt(attempt: Attempt, turn: Exchange) -> str | None:
    """Return why a turn that did not complete, and has no excuse, may still not be the plugin's fault."""
    usual = attempt.control_first_use
    if turn.completed or usual is None or is_programming_error(attempt, turn.thrown):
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


def _reached_own_provider(attempt: Attempt, turn: Exchange) -> bool:
    usual = attempt.control_first_use
    reached = turn.code != NO_SUCH_PROVIDER and (turn.routed or turn.code not in (UNCLASSIFIED, ""))
    return bool(usual and turn.provider != usual.turn.provider and reached)
