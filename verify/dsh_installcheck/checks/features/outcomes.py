"""What came of each made-up call. Its input is often wrong, so a refusal is no fault."""

from dataclasses import dataclass, replace
from itertools import takewhile

from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.observation import Outcome
from dsh_installcheck.bundle.record import FeatureState, Finding, Planned, Way
from dsh_installcheck.checks.features.facts import (
    BACKGROUND,
    STEPS,
    WORKSPACE,
    Call,
    Probed,
    calls_in,
    has_dummies,
    was_blocked,
)
from dsh_installcheck.checks.features.faults import fault_of, shortest_way
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.ending import ending_of, fatal_throw
from dsh_installcheck.facts.throws import meaning_of
from dsh_installcheck.formats.messages import shortened
from dsh_installcheck.judge.faults import failure, host_fault
from dsh_installcheck.language import N_

MOST_NAMED_CALLS = 4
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
    ending = [call.feature for _, call in made if not call.finished]
    return [
        _answered(attempt, call, journal, step)
        if call.finished
        else _ended_the_host(attempt, call, journal, step, twice=ending.count(call.feature) > 1)
        for step, call in made
    ]


def label_of(kind: str, name: str) -> str:
    return f"command /{name}" if kind == "command" else f"{kind} {name}"


def _answered(attempt: Attempt, call: Call, journal: Journal, step: str) -> CallOutcome:
    if call.late:
        return CallOutcome(call, "not tried", LATE)
    if call.no_input:
        return CallOutcome(call, "not tried", N_("No input could be made up for it."))
    dummies = has_dummies(journal, step)
    fault = fault_of(attempt, call, dummies=dummies)
    way = shortest_way(attempt, call, fault, dummies=dummies) if fault else None
    if attempt.scenario.only:
        way = [earlier for earlier in _before(journal, call) if earlier.feature != call.feature]
    # A new home only shortens the way to a certain fault. Any other fault must show there again.
    if fault and (way is not None or fault.certain):
        if fault.state == "broke" and not fault.certain and any(earlier.reads_input for earlier in way or ()):
            # What an earlier call stored is made-up input too.
            fault = replace(fault, check="feature.suspect", state="not tried")
        summary = f"The {label_of(*call.feature)} fails {how_called(call, dummies=dummies)}{_after(way)}"
        found = failure(attempt, fault.check, summary, fault.outcome, journal.report_path(step))
        found.way = _way_to(journal, step, [*(_before(journal, call) if way is None else way), call])
        why = {
            "broke": shortened(fault.outcome.error),
            "declined": shortened(call.answer),
        }.get(fault.state, N_("It throws, and the made-up input may be the cause."))
        return CallOutcome(call, fault.state, why, found)
    if any(
        meaning_of(attempt, one, reads_input=call.reads_input, offline=call.offline) == "possible"
        for one in call.throws
    ):
        return CallOutcome(call, "not tried", N_("It cannot use made-up input."))
    # An answer that reports a throw is no success, whatever the handler calls it. Nor is one from an invented service.
    if call.ok and not (call.throws or call.service):
        return CallOutcome(call, "worked")
    return CallOutcome(call, "declined", shortened(call.answer))


def _before(journal: Journal, call: Call) -> list[Call]:
    """List the calls that worked before this one."""
    earlier = takewhile(lambda other: other != call, (other for _, other in calls_in(journal)))
    return [other for other in earlier if other.ok and not (other.throws or other.service)]


def _way_to(journal: Journal, step: str, calls: list[Call]) -> Way:
    """The start before one with dummy values has asked for them."""
    asked = (probed.wants.variables for name in STEPS if (probed := journal.probed(name, Probed)))
    dummies = next(filter(None, asked), dict[str, str]()) if has_dummies(journal, step) else None
    return Way(calls[-1].name, [Planned(one.kind, one.name, one.plan, one.service) for one in calls], dummies)


def _ended_the_host(attempt: Attempt, call: Call, journal: Journal, step: str, *, twice: bool) -> CallOutcome:
    """A feature may be meant to stop or restart dsh, and a crash may come from the timer of an earlier call."""
    if was_blocked(journal, step):
        return CallOutcome(call, "not tried", LATE)
    ending, stopped = ending_of(journal, step), N_("The host stopped during the call.")
    # Whether the host survives a restart of the plugin's rows is another check's question.
    if ending == "stop" or (call.kind == BACKGROUND and not call.service and ending != "machine"):
        return CallOutcome(call, "not tried", stopped)
    is_plugins = ending == "crash" and (
        twice or bool(attempt.scenario.only) or bool(attempt.places(journal.stderr(step)))
    )
    during = f"the {label_of(call.kind, call.name)} was called {how_called(call, dummies=has_dummies(journal, step))}"
    throw = fatal_throw(journal.stderr(step))
    # No schema says what a route takes, so its own page may never send this.
    if is_plugins and throw and not call.allowed and meaning_of(attempt, throw, reads_input=True) == "possible":
        summary, outcome = f"Made-up input ended the host, when {during}", Outcome(throw.error, thrown=throw)
        suspect = failure(attempt, "feature.suspect", summary, outcome, journal.log_path(step))
        return CallOutcome(call, "not tried", stopped, suspect)
    when = f"when {during}" if twice else f"during the made-up calls, while {during}"
    fault = host_fault(attempt, journal, step, "feature.broke" if is_plugins else "feature.undecided", when)
    if fault and call.kind != BACKGROUND:
        fault.way = _way_to(journal, step, [*_before(journal, call), call])
    if is_plugins and (twice or attempt.scenario.only):
        return CallOutcome(call, "broke", N_("The host crashed."), fault)
    return CallOutcome(call, "not tried", stopped, fault)


def how_called(call: Call, *, dummies: bool = False) -> str:
    text = call.input[:300] or "no input"
    given = f"for {text}" if call.kind == "route" else f"with {text}"
    service = f", while its service {call.service}" if call.service else ""
    workspace = f", in a workspace that {call.workspace}" if call.workspace else ""
    return given + ", given a dummy for each key that it asks for" * dummies + service + workspace


def _after(way: list[Call] | None) -> str:
    if way is None:
        return ", after other calls"
    if len(way) > MOST_NAMED_CALLS:
        return f", after {len(way)} other calls"
    return (
        ", after " + " and then ".join(f"the {label_of(*call.feature)} {how_called(call)}" for call in way)
        if way
        else ""
    )
