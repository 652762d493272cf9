"""Which calls show a fault of the plugin, and which calls of a new home show it again."""

from dataclasses import dataclass

from dsh_installcheck.bundle.observation import Outcome
from dsh_installcheck.bundle.record import FeatureState
from dsh_installcheck.checks.features.facts import REPEATS, Call, calls_in
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.throws import OF_THE_ENGINE, is_certain, meaning_of
from dsh_installcheck.formats.messages import shortened

# The host's codes for an answer that breaks the feature's own contract.
FORBIDDEN_ANSWERS = ("INVALID_TOOL_OUTPUT", "INVALID_RESULT")
# A model or a user can give these any input. The others get theirs from the plugin's own page.
OPEN_TO_ANY_INPUT = ("tool", "command")


@dataclass(frozen=True)
class Fault:
    check: str
    state: FeatureState
    outcome: Outcome
    # What tells it from the feature's other faults: the innermost frame of the plugin, or the host's code.
    place: str
    # No earlier call can have caused it.
    certain: bool = False


def fault_of(attempt: Attempt, call: Call, *, dummies: bool) -> Fault | None:
    """A dummy value is made-up input too."""
    if call.late or call.no_input:
        return None
    meanings = {
        meaning_of(attempt, throw, reads_input=call.reads_input or dummies, offline=call.offline): throw
        for throw in reversed(call.throws)
        # Input that is not allowed may name a file or a package that the plugin never meant to have.
        if call.allowed or OF_THE_ENGINE.match(throw.error)
    }
    throw = meanings.get("mistake")
    if not throw and call.code in FORBIDDEN_ANSWERS and call.allowed and not call.service:
        return Fault(
            "feature.broke", "broke", Outcome(call.answer, "".join(one.stack for one in call.throws)), call.code
        )
    is_open = call.allowed and call.kind in OPEN_TO_ANY_INPUT
    if not (throw := throw or meanings.get("hidden") or (meanings.get("possible") if is_open else None)):
        return None
    evidence = "".join(attempt.frames(throw.stack)[:1]), is_certain(attempt, throw)
    if "mistake" in meanings:
        return Fault("feature.broke", "broke", Outcome(throw.error, thrown=throw), *evidence)
    if "hidden" in meanings:
        reason = f'{throw.error}. It catches that, and answers "{shortened(call.answer)}"'
        return Fault("feature.suspect", "declined", Outcome(reason, thrown=throw), *evidence)
    return Fault("feature.suspect", "not tried", Outcome(throw.error, thrown=throw), *evidence)


def shown_in(attempt: Attempt, calls: list[Call], call: Call, fault: Fault, *, dummies: bool) -> list[Call] | None:
    """If these calls show a fault again, return those before it that worked."""
    for place, again in enumerate(calls):
        is_same_call = (again.feature, again.plan) == (call.feature, call.plan)
        other = is_same_call and fault_of(attempt, again, dummies=dummies)
        if other and (other.check, other.place) == (fault.check, fault.place):
            return [earlier for earlier in calls[:place] if earlier.ok and not earlier.throws]
    return None


def shortest_way(attempt: Attempt, call: Call, fault: Fault, *, dummies: bool) -> list[Call] | None:
    """Return the fewest earlier calls after which a new home showed the fault again, or None if none did."""
    repeats = ([again for _, again in calls_in(attempt.apart(name).journal)] for name in REPEATS)
    ways = (shown_in(attempt, calls, call, fault, dummies=dummies) for calls in repeats)
    return [] if call.confirmed else min((way for way in ways if way is not None), key=len, default=None)
