"""Judge the listing of the plugin's features and the made-up calls, and give each feature its state."""

import re
from collections import defaultdict
from collections.abc import Iterator

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import WARNING_STEPS, Feature, FeatureState, Finding, Result
from dsh_installcheck.catalogue import finding
from dsh_installcheck.checks.features.facts import (
    DUMMY_STARTS,
    REPEATS,
    STEPS,
    WORKSPACE,
    Probed,
    calls_in,
    has_dummies,
)
from dsh_installcheck.checks.features.outcomes import CallOutcome, label_of, outcomes_of
from dsh_installcheck.checks.features.quiet import quiet_faults
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.ending import ending_of
from dsh_installcheck.facts.features import callable_features, inventory
from dsh_installcheck.facts.progress import calls_features, is_first_with_features, only_presses, tries_first_use
from dsh_installcheck.facts.throws import MADE_UP, meaning_of
from dsh_installcheck.facts.verified import verified_features
from dsh_installcheck.formats.messages import listed, plain, shortened
from dsh_installcheck.judge.faults import failure, host_fault, not_added_again
from dsh_installcheck.language import N_

FILE = re.compile(rf"{MADE_UP}[\w-]*[./]")
# A feature with several calls gets the first of these states that one of them has.
STATES: tuple[FeatureState, ...] = ("broke", "worked", "declined", "not tried")


def features(attempt: Attempt) -> Iterator[Finding]:
    if attempt.journal and inventory(attempt.journal).registered is None:
        yield finding("tool.error", "The probe did not list the plugin's features.")
    elif not attempt.journal or calls_features(attempt):
        yield from _unfinished(attempt, attempt.apart(WORKSPACE).journal)
        for journal in filter(None, (attempt.apart(name).journal for name in REPEATS)):
            yield from _unfinished(attempt, journal, repeats=True)
        yield from _one_for_each_feature(outcomes_of(attempt))
        yield from quiet_faults(attempt)
    if only := attempt.scenario.only:
        if not _repeated(attempt):
            yield finding("feature.undecided", f"No feature with the name {only} was called.")
        return
    if not is_first_with_features(attempt):
        return
    yield from _unlisted(attempt)
    untried = defaultdict(list)
    for feature in _callable(attempt):
        if feature.state == "not tried":
            untried[feature.why].append(label_of(feature.kind, feature.name))
    for why, names in untried.items():
        yield finding("feature.untried", f"Not tried: {listed(names, 4)}. {why}")


def _one_for_each_feature(outcomes: list[CallOutcome]) -> list[Finding]:
    """Keep a feature's first finding of each check. One that ended the host is kept apart, as it cannot be ignored."""
    found: dict[object, Finding] = {}
    for outcome in outcomes:
        if fault := outcome.finding:
            found.setdefault((outcome.call.kind, outcome.call.name, fault.check, fault.fatal), fault)
    return list(found.values())


def _unlisted(attempt: Attempt) -> Iterator[Finding]:
    report, log = attempt.journal.report(layout.BOOT), attempt.journal.report_path(layout.BOOT)
    usual = inventory(attempt.base).unlisted
    for kind, outcome in (usual | inventory(attempt.journal).unlisted).items():
        if kind == "tool" and kind not in usual and report and report.tools_error:
            continue  # The first start has its own finding for that.
        if kind not in usual and outcome.thrown and meaning_of(attempt, outcome.thrown) == "mistake":
            yield failure(attempt, "feature.broke", f"With the plugin, the host cannot list any {kind}", outcome, log)
        else:
            where = "Even without the plugin" if kind in usual else "With the plugin"
            check = "feature.undecided" if attempt.scenario.features else "feature.untried"
            yield finding(check, f"{where}, no {kind} could be listed: {outcome.error}", log=log)


def _unfinished(attempt: Attempt, journal: Journal, *, repeats: bool = False) -> Iterator[Finding]:
    """Report what kept the calls from their end, unless one of them did."""
    # A procedure may furnish the home without that step.
    if not journal or (journal.step(layout.ADD) and not journal.succeeded(layout.ADD)):
        yield not_added_again(journal)
        return
    in_a_call = {step for step, call in calls_in(journal) if not (call.finished or repeats)}
    for step in STEPS:
        report, ending = journal.report(step), ending_of(journal, step)
        if report and report.part_errors:
            yield finding("tool.error", f"The probe failed as it called the features: {report.part_errors[0]}")
        if step in in_a_call or (step != STEPS[0] and journal.step(step) is None):
            continue
        # A plugin that needs its secrets to start has none here, and one that checks them may refuse a dummy.
        is_excused = _lost_its_settings(attempt) and ending in ("crash", "quit", "stop") and not calls_in(journal)
        has_called = any(made_in == step for made_in, _ in calls_in(journal))
        is_excused |= has_dummies(journal, step) and ending in ("crash", "quit", "stop", "late") and not has_called
        if not is_excused:
            when = "as calls were repeated" if repeats else "outside any call"
            yield from filter(None, [host_fault(attempt, journal, step, "feature.undecided", when)])


def _lost_its_settings(attempt: Attempt) -> bool:
    scenario = attempt.scenario
    return bool(scenario.env or scenario.network or scenario.user_patch or scenario.config)


def _callable(attempt: Attempt) -> list[Feature]:
    tried = defaultdict[tuple[str, str], list[Feature]](list)
    for outcome in outcomes_of(attempt) if calls_features(attempt) and WORKSPACE not in attempt.distrusted else ():
        call = outcome.call
        feature = Feature(call.kind, plain(call.name), outcome.state, outcome.why, answer=shortened(call.answer))
        if call.kind == "tool":
            feature.arguments = call.input
        is_plain = call.input == "GET" or (
            call.kind == "tool" and call.input == call.plan and not FILE.search(call.plan)
        )
        feature.stands_alone = is_plain and not tried[call.kind, call.name]
        tried[call.kind, call.name].append(feature)
    for (kind, name), answer in verified_features(attempt).items():
        tried[kind, name].insert(0, Feature(kind, plain(name), "worked", answer=shortened(answer)))
    return [
        min(
            tried[kind, name],
            key=lambda feature: STATES.index(feature.state),
            default=Feature(kind, plain(name), "not tried", _why_not_called(attempt)),
        )
        for kind, name in callable_features(attempt)
    ]


def _repeated(attempt: Attempt) -> list[Feature]:
    """Give the feature that `only` names, with its worst state first."""
    only = attempt.scenario.only
    called = [one for one in outcomes_of(attempt) if only in (one.call.name, f"/{one.call.name}")]
    found = [
        Feature(one.call.kind, plain(one.call.name), one.state, one.why, answer=shortened(one.call.answer))
        for one in called
    ]
    return sorted(found, key=lambda feature: STATES.index(feature.state))[:1]


def _why_not_called(attempt: Attempt) -> str:
    if not attempt.scenario.features:
        return N_("The run was told to call no features.")
    if attempt.cell.isolation == "none":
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
    if attempt.scenario.only and not only_presses(attempt):
        result.features = _repeated(attempt)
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
    {sequence.FEATURES: features},
    summarise,
    notes={layout.PROBE: Probed, DUMMY_STARTS: list[str]},
    summary_needs=sequence.FEATURES,
)
