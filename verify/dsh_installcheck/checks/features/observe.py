"""Find the features in the plugin's first boot, and call them in a home that is then thrown away."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.checks.features.facts import (
    ALLOWED_ONLY,
    REPEATS,
    STEPS,
    WORKSPACE,
    Call,
    Wants,
    calls_before_restart,
    calls_in,
    has_dummies,
    stored_disallowed_input,
)
from dsh_installcheck.checks.features.faults import fault_of, shown_in
from dsh_installcheck.checks.features.shrinking import Suspect, confirm
from dsh_installcheck.checks.features.starts import FIND_PART, explore, start, survives_use
from dsh_installcheck.facts.after_use import is_damaged
from dsh_installcheck.facts.conversation import FIRST_SESSION
from dsh_installcheck.facts.features import inventory
from dsh_installcheck.facts.progress import calls_features, is_first_with_features, makes_up_input
from dsh_installcheck.formats import user_patch
from dsh_installcheck.formats.secrets import without_secrets
from dsh_installcheck.run.boot import Parts
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.run.workspace import Testbed, Workspace

# The probe writes this file as soon as it has found a feature.
SIGNAL = "has-features"


def in_control(workspace: Workspace) -> Parts:
    return {FIND_PART: {"session": FIRST_SESSION}} if workspace.testbed.scenario.converses else {}


def find(runner: Runner) -> Parts:
    if not runner.attempt.uses:
        return {}
    usual, signal = inventory(runner.attempt.base).registered or {}, os.fspath(runner.workspace.root / SIGNAL)
    may_ask = makes_up_input(runner.attempt) and not runner.attempt.cell.procedure
    orders = {"session": FIRST_SESSION, "usual": usual, "signalFile": signal, "mayAsk": may_ask}
    return {FIND_PART: {**orders, **_own_rows(runner)}}


def _own_rows(runner: Runner) -> dict[str, list[str]]:
    return {"rows": [row.name for row in runner.attempt.patch.inserted if runner.attempt.manifest.owns(row.name)]}


@contextmanager
def calling_once_found(runner: Runner) -> Iterator[None]:
    signal, boot_ended = runner.workspace.root / SIGNAL, threading.Event()

    def call_if_found(outer: Runner) -> None:
        while not (signal.exists() or boot_ended.wait(0.02)):
            pass
        if signal.exists() or calls_features(outer.attempt):
            _call_all(outer)

    if makes_up_input(runner.attempt) and is_first_with_features(runner.attempt):
        runner.start_early(sequence.FEATURES, call_if_found)
    try:
        yield
    finally:
        boot_ended.set()


def features(runner: Runner) -> None:
    # Only a specimen has no first boot in which to find them.
    if calls_features(runner.attempt) or not runner.attempt.journal:
        runner.finish(sequence.FEATURES, _call_all)


def _call_all(runner: Runner) -> None:
    runner = replace(runner, testbed=_without_secrets(runner.testbed))
    with runner.apart(WORKSPACE) as inner:
        if not inner.install():
            return
        if way := runner.testbed.way:
            dummies = None if way.dummies is None else Wants(way.dummies)
            start(inner, STEPS[0], _own_rows(runner), dummies, repeats=way.calls)
            return
        wants = explore(inner, _own_rows(runner))
        if runner.scenario.only:
            return
        journal = inner.workspace.journal
        made = [(has_dummies(journal, step), call) for step, call in calls_in(journal) if call.finished]
        step, calls = calls_before_restart(journal)
        is_unclear = stored_disallowed_input(journal) and is_damaged(journal, step)
    if is_unclear:
        with runner.apart(ALLOWED_ONLY) as inner:
            if inner.install():
                allowed = [
                    call for call in calls if call.allowed and call.finished and not (call.late or call.no_input)
                ]
                start(inner, STEPS[0], _own_rows(runner), None, repeats=allowed)
                survives_use(inner, STEPS[0])
    homes = iter(REPEATS)
    for dummies in (None, wants) if wants else (None,):
        confirm(_suspects(runner, made, dummies=bool(dummies)), partial(_repeat, runner, homes, dummies))


def _suspects(runner: Runner, made: list[tuple[bool, Call]], *, dummies: bool) -> list[Suspect]:
    """List the first call that shows each fault, if that was made with dummy values or without, as asked."""
    first: dict[object, Suspect | None] = {}
    for place, (had_dummies, call) in enumerate(made):
        if fault := fault_of(runner.attempt, call, dummies=had_dummies):
            suspect = Suspect(call, fault, [earlier for _, earlier in made[:place]])
            first.setdefault((call.feature, fault.check, fault.place), suspect if had_dummies == dummies else None)
    return [suspect for suspect in first.values() if suspect]


def _repeat(
    runner: Runner, homes: Iterator[str], dummies: Wants | None, calls: list[Call], suspects: list[Suspect]
) -> list[Suspect]:
    if not (name := next(homes, "")):
        return []
    with runner.apart(name) as inner:
        if inner.install():
            start(inner, STEPS[0], _own_rows(runner), dummies, repeats=calls)
        again = [call for _, call in calls_in(inner.workspace.journal)]
    shown = ((one, shown_in(runner.attempt, again, one.call, one.fault, dummies=bool(dummies))) for one in suspects)
    return [suspect for suspect, way in shown if way is not None]


def _without_secrets(testbed: Testbed) -> Testbed:
    """Take away the network and the scenario's variables, and put a stand-in for each secret of its settings."""
    config = without_secrets(testbed.scenario.config)
    scenario = structs.replace(testbed.scenario, network=False, env={}, config=config, terminal=False)
    patch = testbed.user_patch and user_patch.parse_user_patch(
        testbed.user_patch.decode(), user_patch.FILE, user_patch.FILE
    )
    kept = patch.only([entry.first_line for entry in patch.entries]).encode() if patch else None
    return replace(testbed, scenario=scenario, user_patch=kept, skips_waits=True)


OBSERVER = Observer(
    {sequence.FEATURES: features},
    at_boot={sequence.FIRST_USE: find},
    at_second_start={sequence.FIRST_USE: lambda runner: {FIND_PART: _own_rows(runner)} if runner.attempt.uses else {}},
    around_boot={sequence.BOOT: calling_once_found},
    in_control=in_control,
)
