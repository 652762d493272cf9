"""Judge the made-up calls. Their input is often wrong, so a refusal is no fault."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import KILLED, Journal
from dsh_installcheck.bundle.record import WARNING_STEPS, Feature, FeatureState, Finding, Result
from dsh_installcheck.catalogue import finding
from dsh_installcheck.checks.features.facts import STEPS, WORKSPACE, Call, Probed, calls_in
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.features import callable_features, inventory
from dsh_installcheck.facts.progress import calls_features, is_first_with_features, tries_first_use
from dsh_installcheck.facts.throws import fault_in
from dsh_installcheck.formats.messages import listed, plain
from dsh_installcheck.judge.faults import installer_fault, machine_fault
from dsh_installcheck.language import N_

# The host's codes for an answer that breaks the feature's own contract.
FORBIDDEN_ANSWERS = ("INVALID_TOOL_OUTPUT", "INVALID_RESULT")
# A model or a user can give these any input. The others get theirs from the plugin's own page.
OPEN_TO_ANY_INPUT = ("tool", "command")
# A feature with several calls gets the first of these states that one of them has.
STATES: tuple[FeatureState, ...] = ("broke", "worked", "declined", "not tried")


@dataclass(frozen=True)
class _Outcome:
    call: Call
    state: FeatureState
    why: str = ""
    finding: Finding | None = None


def features(attempt: Attempt) -> Iterator[Finding]:
    journal = attempt.apart(WORKSPACE).journal
    if attempt.journal and inventory(attempt.journal).registered is None:
        yield finding("tool.error", "The probe did not list the plugin's features.")
    elif not attempt.journal or calls_features(attempt):
        yield from _unfinished(attempt, journal)
        outcomes = _outcomes(attempt)
        yield from {(one.call.kind, one.call.name): one.finding for one in reversed(outcomes) if one.finding}.values()
    untried = defaultdict(list)
    for feature in _callable(attempt) if is_first_with_features(attempt) else ():
        if feature.state == "not tried":
            untried[feature.why].append(_label(feature.kind, feature.name))
    for why, names in untried.items():
        yield finding("feature.untried", f"Not tried: {listed(names, 4)}. {why}")


def _unfinished(attempt: Attempt, journal: Journal) -> Iterator[Finding]:
    """Report a failure of this tool or the machine. A plugin that needs its secrets to start has none."""
    report = journal.report(STEPS[0])
    if not (journal.succeeded(layout.ADD) or journal.step(STEPS[0])):
        yield installer_fault(journal, layout.ADD) or finding("tool.error", "The plugin could not be added again.")
    elif report and report.part_errors:
        yield finding("tool.error", f"The probe failed as it called the features: {report.part_errors[0]}")
    elif not (calls_in(journal) or journal.booted(STEPS[0]) or _lost_its_settings(attempt)):
        message = f"The host did not start for the made-up calls: {attempt.explain(journal, STEPS[0])}"
        yield machine_fault(journal, STEPS[0]) or finding("tool.error", message, log=journal.log_path(STEPS[0]))


def _lost_its_settings(attempt: Attempt) -> bool:
    scenario = attempt.scenario
    return bool(scenario.env or scenario.network or scenario.user_patch or scenario.config)


def _outcomes(attempt: Attempt) -> list[_Outcome]:
    journal = attempt.apart(WORKSPACE).journal
    made = calls_in(journal)
    keys = [call.key for _, call in made]
    return [
        _answered(attempt, call, journal.report_path(step))
        if call.finished
        else _ended_the_host(attempt, call, journal, step, twice=keys.count(call.key) > 1)
        for step, call in {call.key: (step, call) for step, call in made}.values()
    ]


def _answered(attempt: Attempt, call: Call, log: str) -> _Outcome:
    if call.late:
        return _Outcome(call, "not tried", N_("It gave no answer within the time limit."))
    faults = {
        fault_in(attempt, throw, reads_input=call.reads_input, offline=call.offline): throw
        for throw in reversed(call.throws if call.confirmed else ())
    }
    if throw := faults.get("certain"):
        return _failure(attempt, call, "feature.broke", throw.error, throw.stack, log)
    if call.confirmed and call.code in FORBIDDEN_ANSWERS:
        return _failure(attempt, call, "feature.broke", call.answer, "".join(one.stack for one in call.throws), log)
    if (throw := faults.get("possible")) and call.kind in OPEN_TO_ANY_INPUT:
        return _failure(attempt, call, "feature.suspect", throw.error, throw.stack, log)
    if throw:
        return _Outcome(call, "not tried", N_("It cannot use made-up input."))
    return (
        _Outcome(call, "worked") if call.ok else _Outcome(call, "declined", " ".join(plain(call.answer).split())[:200])
    )


def _ended_the_host(attempt: Attempt, call: Call, journal: Journal, step: str, *, twice: bool) -> _Outcome:
    record, errors = journal.step(step), journal.stderr(step)
    if record and (record.exit in KILLED or record.timed_out):
        return _Outcome(call, "not tried", N_("It gave no answer within the time limit."))
    # A feature may stop or restart the host on purpose. A crash prints a stack, or the error of a child process.
    if twice and record and record.exit and (attempt.places(errors) or "\n    at " in errors):
        reason = f"the host exits {record.exit}: {attempt.explain(journal, step)}"
        return _failure(attempt, call, "feature.broke", reason, errors, journal.log_path(step))
    return _Outcome(call, "not tried", N_("The host stopped during the call."))


def _failure(attempt: Attempt, call: Call, check: str, reason: str, stack: str, log: str) -> _Outcome:
    how = f"for {call.input}" if call.kind == "route" else f"with {call.input}" if call.input else "with no input"
    message = f"The {_label(call.kind, call.name)} fails {how[:300]}: {reason}"
    found = finding(check, message, log=log, cause=attempt.cause(reason), quote=reason, at=attempt.places(stack))
    if check == "feature.suspect":
        return _Outcome(call, "not tried", N_("It throws, and the made-up input may be the cause."), found)
    return _Outcome(call, "broke", " ".join(plain(reason).split())[:200], found)


def _label(kind: str, name: str) -> str:
    return f"{kind} {'/' * (kind == 'command')}{name}"


def _callable(attempt: Attempt) -> list[Feature]:
    outcomes = defaultdict(list)
    for outcome in _outcomes(attempt) if calls_features(attempt) and WORKSPACE not in attempt.distrusted else ():
        outcomes[outcome.call.kind, outcome.call.name].append(outcome)
    found = []
    for kind, name in callable_features(attempt):
        if best := min(reversed(outcomes[kind, name]), key=lambda outcome: STATES.index(outcome.state), default=None):
            found.append(Feature(kind, plain(name), best.state, best.why, arguments=best.call.input * (kind == "tool")))
        else:
            found.append(Feature(kind, plain(name), "not tried", _why_not_called(attempt)))
    return found


def _why_not_called(attempt: Attempt) -> str:
    if not attempt.scenario.features:
        return N_("The run was told to call no features.")
    if not attempt.cell.isolated:
        return N_("Made-up calls need the sandbox.")
    if WORKSPACE in attempt.distrusted:
        return N_("This tool's made-up calls do not work on this host.")
    if _lost_its_settings(attempt):
        return N_("Made-up calls get no secrets and no network, and it was not reached without them.")
    return N_("The calls ended before its turn.")


def _listeners(attempt: Attempt, result: Result) -> Iterator[Feature]:
    apart = attempt.apart(WORKSPACE).journal
    boots = [inventory(attempt.journal, step) for step in (layout.BOOT, layout.SECOND_START)]
    boots += [inventory(apart, step) for step in STEPS if calls_features(attempt)]
    failed = any(state == "failed" for step, state in result.use.items() if step not in WARNING_STEPS)
    for event in sorted(boots[0].listeners):
        if not any(boot.listeners.get(event) for boot in boots):
            yield Feature("listener", plain(event), "not tried", N_("Its event was not seen."))
        elif failed:
            yield Feature("listener", plain(event), "not tried", N_("It was called, but the conversation failed."))
        else:
            yield Feature("listener", plain(event), "worked")


def summarise(attempt: Attempt, result: Result) -> None:
    if not tries_first_use(attempt):
        return
    parts = [attempt, *([attempt.conversing] if attempt.conversing is not attempt else [])]
    found = [feature for part in parts for feature in (*_callable(part), *_listeners(part, result))]
    best: dict[tuple[str, str], Feature] = {}
    for feature in found:
        key = feature.kind, feature.name
        best[key] = min(best.get(key, feature), feature, key=lambda one: STATES.index(one.state))
    result.features = [*best.values(), *(result.features or ())]


JUDGE = sequence.Judge(
    {sequence.FEATURES: features}, summarise, notes={layout.PROBE: Probed}, summary_needs=sequence.FEATURES
)
