"""The starts of the host in which the features are called."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from dsh_installcheck.bundle.record import Planned
from dsh_installcheck.checks.features.facts import DUMMY_STARTS, STEPS, Call, Probed, Wants, calls_in, was_blocked
from dsh_installcheck.facts.after_use import is_damaged
from dsh_installcheck.facts.conversation import SESSION_PREFIX
from dsh_installcheck.facts.features import inventory
from dsh_installcheck.formats.manifest import CLIENT_CONDITIONS
from dsh_installcheck.run.boot import BOOT_SECONDS, start_host
from dsh_installcheck.run.conversation import start_after_use
from dsh_installcheck.run.runner import Runner

FIND_PART, CALL_PART = (Path(__file__).with_name(name) for name in ("find.mjs", "call.mjs"))
CALL_SECONDS = 5
# The calls of one start, beyond the first of each feature. A procedure starts many hosts, so it gets fewer.
MOST_CALLS, MOST_WITH_DUMMIES, MOST_IN_A_PROCEDURE = 240, 80, 40
# A plugin may wait without end for a service that its dummy values name.
STALL_WITH_DUMMIES_SECONDS = 10


def explore(runner: Runner, rows: dict[str, list[str]]) -> Wants | None:
    """Call the features as they are, and then with dummy values if the plugin asks for any. Return those values."""
    workspace, dummies = runner.workspace, None
    for step in STEPS:
        start(runner, step, rows, dummies)
        if not all(call.finished for made_in, call in calls_in(workspace.journal) if made_in == step):
            continue
        if not (dummies or runner.attempt.cell.procedure or runner.scenario.only or survives_use(runner, step)):
            break
        wants = (workspace.journal.probed(step, Probed) or Probed()).wants
        if dummies or wants == Wants() or runner.attempt.cell.procedure:
            break
        dummies = wants
    return dummies


def survives_use(runner: Runner, step: str) -> bool:
    """Start the host again if the plugin may have changed something, and return whether that works."""
    workspace = runner.workspace
    if workspace.journal.booted(step) and any(call.changes for _, call in calls_in(workspace.journal)):
        start_after_use(workspace, runner.launch_with_plugin)
    return not is_damaged(workspace.journal, step)


def start(
    runner: Runner,
    step: str,
    rows: dict[str, list[str]],
    dummies: Wants | None,
    repeats: Sequence[Call | Planned] | None = None,
) -> None:
    workspace, core = runner.workspace, dict[str, object](abrupt=True)
    if dummies:
        workspace.recorder.note(DUMMY_STARTS, [*(workspace.journal.data(DUMMY_STARTS, list[str]) or ()), step])
        scenario = structs.replace(runner.scenario, env=dummies.variables)
        workspace = replace(workspace, testbed=replace(workspace.testbed, scenario=scenario))
        core["stallMs"] = STALL_WITH_DUMMIES_SECONDS * 1000
    most = MOST_IN_A_PROCEDURE if runner.attempt.cell.procedure else MOST_WITH_DUMMIES if dummies else MOST_CALLS
    orders = {**_orders(runner, step), **rows, "mostCalls": most, "dummies": bool(dummies), "repeats": repeats}
    orders["triesOddPlaces"] = not (dummies or runner.attempt.cell.procedure or runner.scenario.only)
    parts = {FIND_PART: rows, CALL_PART: orders}
    start_host(workspace, step, runner.launch_with_plugin, parts, core=core, counts_blocks=True)


def _orders(runner: Runner, step: str) -> dict[str, object]:
    """Leave out a feature that has blocked the host, or has ended it twice."""
    workspace, attempt = runner.workspace, runner.attempt
    journal, manifest = workspace.journal, attempt.manifest
    unfinished = [(made_in, call) for made_in, call in calls_in(journal) if not call.finished]
    endings = Counter(call.feature for _, call in unfinished)
    spent = sum(earlier.seconds for earlier in journal.steps if earlier.name in STEPS)
    return {
        "sessions": f"{SESSION_PREFIX[:-1]}{STEPS.index(step) + 1}" if attempt.holds_sessions else "",
        "usual": inventory(attempt.base).registered or {},
        "folder": os.fspath(workspace.profile_folder / "node_modules" / attempt.name),
        "client": manifest.has_client and manifest.export_target("./client", CLIENT_CONDITIONS),
        "only": runner.scenario.only,
        "leftOut": [
            call.feature for made_in, call in unfinished if endings[call.feature] > 1 or was_blocked(journal, made_in)
        ],
        "again": [*unfinished[-1][1].feature, unfinished[-1][1].plan] if unfinished else None,
        "limitMs": CALL_SECONDS * 1000,
        "budgetMs": ((runner.scenario.timeout or BOOT_SECONDS) - spent) * 1000,
    }
