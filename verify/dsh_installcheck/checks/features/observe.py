"""Find the features in the plugin's first boot, and call them in a home that is then thrown away."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.checks.features.facts import STEPS, WORKSPACE, calls_in, was_blocked
from dsh_installcheck.facts.conversation import FIRST_SESSION, SESSION_PREFIX
from dsh_installcheck.facts.features import inventory
from dsh_installcheck.facts.progress import calls_features, is_first_with_features, makes_up_input
from dsh_installcheck.formats import user_patch
from dsh_installcheck.formats.secrets import without_secrets
from dsh_installcheck.run.boot import BOOT_SECONDS, Parts, start_host
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.run.workspace import Testbed, Workspace

FIND_PART, CALL_PART = (Path(__file__).with_name(name) for name in ("find.mjs", "call.mjs"))
CALL_SECONDS = 5
# The probe writes this file as soon as it has found a feature.
SIGNAL = "has-features"


def in_control(workspace: Workspace) -> Parts:
    return {FIND_PART: {"session": FIRST_SESSION}} if workspace.testbed.scenario.converses else {}


def find(runner: Runner) -> Parts:
    if not runner.attempt.uses:
        return {}
    usual, signal = inventory(runner.attempt.base).registered or {}, os.fspath(runner.workspace.root / SIGNAL)
    return {FIND_PART: {"session": FIRST_SESSION, "usual": usual, "signalFile": signal, **_own_rows(runner)}}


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
        workspace = inner.workspace
        for number, step in enumerate(STEPS if inner.install() else ()):
            parts = {FIND_PART: _own_rows(runner), CALL_PART: _orders(inner, number)}
            start_host(workspace, step, runner.launch_with_plugin, parts, core={"abrupt": True})
            if all(call.finished for made_in, call in calls_in(workspace.journal) if made_in == step):
                return


def _orders(runner: Runner, number: int) -> dict[str, object]:
    """Leave out the calls that are done. One that ended the host is made once more, unless it only took too long."""
    journal, attempt = runner.workspace.journal, runner.attempt
    made = [
        (json.dumps(call.key, separators=(",", ":"), ensure_ascii=False), step, call)
        for step, call in calls_in(journal)
    ]
    blocked = {step for step in STEPS if was_blocked(journal, step)}
    keys = [key for key, _, _ in made]
    budget = (runner.scenario.timeout or BOOT_SECONDS) - sum(
        step.seconds for step in journal.steps if step.name in STEPS
    )
    return {
        "sessions": f"{SESSION_PREFIX[:-1]}{number + 1}" if attempt.holds_sessions else "",
        "usual": inventory(attempt.base).registered or {},
        "done": [key for key, step, call in made if call.finished or step in blocked or keys.count(key) > 1],
        "again": keys[-1] if keys else None,
        "limitMs": CALL_SECONDS * 1000,
        "budgetMs": budget * 1000,
    }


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
