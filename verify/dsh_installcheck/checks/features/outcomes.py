"""What came of each made-up call. Its input is often wrong, so a refusal is no fault."""

from dataclasses import dataclass

from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.observation import Outcome
from dsh_installcheck.bundle.record import FeatureState, Finding
from dsh_installcheck.checks.features.facts import WORKSPACE, Call, calls_in, was_blocked
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.ending import ending_of
from dsh_installcheck.facts.throws import meaning_of
from dsh_installcheck.formats.messages import shortened
from dsh_installcheck.judge.faults import failure, host_fault
from dsh_installcheck.language import N_

# The host's codes for an answer that breaks the feature's own contract.
FORBIDDEN_ANSWERS = ("INVALID_TOOL_OUTPUT", "INVALID_RESULT")
# A model or a user can give these any input. The others get theirs from the plugin's own page.
OPEN_TO_ANY_INPUT = ("tool", "command")
LATE = N_("It gave no answer within the time limit.")


@dataclass(frozen=True)
class CallOutcome:
    call: Call
    state: FeatureState
    why: str = ""
    finding: Finding | None = None


def outcomes_of(attempt: Attempt) -> list[CallOutcome]:
    journal = attempt.apart(WORKSPACE).journal
    made = calls_in(journal)
    ending = [call.key for _, call in made if not call.finished]
    return [
        _answered(attempt, call, journal.report_path(step))
        if call.finished
        else _ended_the_host(attempt, call, journal, step, twice=ending.count(call.key) > 1)
        for step, call in made
    ]


def label_of(kind: str, name: str) -> str:
    return f"command /{name}" if kind == "command" else f"{kind} {name}"


def _answered(attempt: Attempt, call: Call, log: str) -> CallOutcome:
    if call.late:
        return CallOutcome(call, "not tried", LATE)
    if call.no_input:
        return CallOutcome(call, "not tried", N_("No input could be made up for it."))
    meanings = {
        meaning_of(attempt, throw, reads_input=call.reads_input, offline=call.offline): throw
        for throw in reversed(call.throws)
        if call.confirmed
    }

    def found(check: str, outcome: Outcome) -> Finding:
        return failure(attempt, check, f"The {label_of(call.kind, call.name)} fails {_how(call)}", outcome, log)

    if throw := meanings.get("mistake"):
        fault = found("feature.broke", Outcome(throw.error, thrown=throw))
        return CallOutcome(call, "broke", shortened(throw.error), fault)
    if call.confirmed and call.code in FORBIDDEN_ANSWERS:
        fault = found("feature.broke", Outcome(call.answer, "".join(one.stack for one in call.throws)))
        return CallOutcome(call, "broke", shortened(call.answer), fault)
    if throw := meanings.get("hidden"):
        reason = f'{throw.error}. It catches that, and answers "{shortened(call.answer)}"'
        fault = found("feature.suspect", Outcome(reason, thrown=throw))
        return CallOutcome(call, "declined", shortened(call.answer), fault)
    if throw := meanings.get("possible"):
        if call.kind not in OPEN_TO_ANY_INPUT:
            return CallOutcome(call, "not tried", N_("It cannot use made-up input."))
        fault = found("feature.suspect", Outcome(throw.error, thrown=throw))
        return CallOutcome(call, "not tried", N_("It throws, and the made-up input may be the cause."), fault)
    # An answer that reports a throw is no success, whatever the handler calls it.
    if call.ok and not call.throws:
        return CallOutcome(call, "worked")
    return CallOutcome(call, "declined", shortened(call.answer))


def _ended_the_host(attempt: Attempt, call: Call, journal: Journal, step: str, *, twice: bool) -> CallOutcome:
    """A feature may be meant to stop or restart dsh, and a crash may come from the timer of an earlier call."""
    if was_blocked(journal, step):
        return CallOutcome(call, "not tried", LATE)
    ending, stopped = ending_of(journal, step), N_("The host stopped during the call.")
    if ending == "stop":
        return CallOutcome(call, "not tried", stopped)
    is_plugins = ending == "crash" and (twice or bool(attempt.places(journal.stderr(step))))
    during = f"the {label_of(call.kind, call.name)} was called {_how(call)}"
    when = f"when {during}" if twice else f"during the made-up calls, while {during}"
    fault = host_fault(attempt, journal, step, "feature.broke" if is_plugins else "feature.undecided", when)
    if is_plugins and twice:
        return CallOutcome(call, "broke", N_("The host crashed."), fault)
    return CallOutcome(call, "not tried", stopped, fault)


def _how(call: Call) -> str:
    if call.kind == "route":
        return f"for {call.input[:300]}"
    return f"with {call.input[:300]}" if call.input else "with no input"
