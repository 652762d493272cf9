"""Keyless turns through the host's real agent loop, and reopening their session."""

import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from dsh_installcheck.bundle import layout
from dsh_installcheck.checks.turns import facts
from dsh_installcheck.checks.turns.reading import comparisons
from dsh_installcheck.provision.plugin import PackedPlugin
from dsh_installcheck.run import dsh
from dsh_installcheck.run.attempt import Runner
from dsh_installcheck.run.boot import BOOT_SECONDS, Launch, ended_cleanly, read_attachment, start_host
from dsh_installcheck.run.control import baseline_control, cached_control
from dsh_installcheck.run.install import install_for_use
from dsh_installcheck.run.workspace import PACKAGE, Testbed, Workspace
from dsh_installcheck.scenario.model import Turn

REOPEN = Turn(prompt="Continue.")
PROBE_PART = Path(__file__).with_name("probe.mjs")


def turns(runner: Runner) -> None:
    scenario, hosts = msgspec.structs.replace(runner.scenario, terminal=False), runner.resume_hosts
    testbed, launches = replace(runner.testbed, profile=dsh.TURN_PROFILE, scenario=scenario), []
    for number, other in enumerate([testbed, *(replace(testbed, host=host) for host in hosts)]):
        base = runner.use_control(f"{facts.HEADLESS_CONTROL}-{number}", baseline_control(other, runner.attempt.name))
        if not base.worked:
            return
        launches.append((other, Launch.learned_from(base.journal)))
    (_, launch), *newer = launches
    key = (scenario.turn, scenario.session.after_removal, [host.generation or host.record for host in hosts])
    control = cached_control(testbed, facts.CONTROL, key, lambda workspace: _converse(workspace, None, launch, newer))
    runner.use_control(facts.CONTROL, control)
    with runner.new_workspace(facts.WORKSPACE, testbed) as inner:
        _converse(inner.workspace, runner.plugin, launch, newer)


def _converse(
    workspace: Workspace, plugin: PackedPlugin | None, launch: Launch, newer: Sequence[tuple[Testbed, Launch]]
) -> bool:
    worked = _play(workspace, plugin, launch, newer)
    workspace.recorder.note(facts.COMPARISONS, comparisons(workspace.testbed.scenario, workspace.journal))
    return worked


def _play(
    workspace: Workspace, plugin: PackedPlugin | None, launch: Launch, newer: Sequence[tuple[Testbed, Launch]]
) -> bool:
    """Play the scenario's turns, with the plugin or as their control. Says whether every command exited 0."""
    scenario = workspace.testbed.scenario
    if not install_for_use(workspace, layout.ADD, plugin):
        return False
    active = launch.with_plugin() if plugin else launch
    can_resume = _can_resume(workspace, facts.HELP, launch)
    for number, turn in enumerate(scenario.turn, 1):
        session = _last_session(workspace) if can_resume else None
        if not _turn(workspace, facts.turn_step(number), active, turn, session):
            return False
    worked = ended_cleanly(start_host(workspace, facts.RELOAD, active, {PROBE_PART: None}))
    if (session := _last_session(workspace)) is None:
        return False
    for number, (testbed, newer_launch) in enumerate(newer, 1):
        # The working folder stays, because dsh files a session under it.
        moved = replace(workspace, testbed=testbed, dsh_home=workspace.new_folder("dsh"))
        shutil.copytree(workspace.dsh_home / "sessions", moved.dsh_home / "sessions", symlinks=True)
        step = facts.resume_step(number)
        if not install_for_use(moved, facts.resume_step(number, layout.ADD), plugin):
            worked = False
        elif _can_resume(moved, facts.resume_step(number, facts.HELP), newer_launch):
            worked &= _turn(moved, step, newer_launch.with_plugin() if plugin else newer_launch, REOPEN, session)
    if scenario.session.after_removal and can_resume:
        removed = plugin is None or dsh.remove(workspace, layout.REMOVE, plugin.record.name).ok
        worked &= removed and _turn(workspace, facts.RESUME_REMOVED, launch, REOPEN, session)
    return worked


def _can_resume(workspace: Workspace, step: str, launch: Launch) -> bool:
    scenario = workspace.testbed.scenario
    if len(scenario.turn) == 1 and not scenario.session.after_removal and not scenario.session.resume_on:
        return False
    return dsh.RESUME_FLAG in dsh.app_help(workspace, step, [launch.write_overlay(workspace.new_folder("help"))]).output


def _last_session(workspace: Workspace) -> str | None:
    """The newest top-level session. A subagent's has another kind of id."""
    folders = sorted(workspace.dsh_home.glob("sessions/*/session-*"), key=lambda folder: folder.lstat().st_mtime_ns)
    return folders[-1].name if folders else None


def _turn(workspace: Workspace, step: str, launch: Launch, turn: Turn, session: str | None) -> bool:
    folder, workspace.plugin_has_run = workspace.new_folder("model"), True
    call = turn.call and {"id": facts.call_id(step), "tool": turn.call.tool, "arguments": turn.call.arguments}
    (folder / "turn.json").write_bytes(msgspec.json.encode({"call": call, "reply": turn.reply}))
    model = [sys.executable, "-I", os.fspath(PACKAGE / "run" / "scripted_model.py"), os.fspath(folder)]
    command = workspace.command(
        [*model, *dsh.turn_argv(workspace, [launch.write_overlay(folder)], turn.prompt, session)]
    )
    outcome = workspace.recorder.run(step, replace(command, timeout=workspace.testbed.scenario.timeout or BOOT_SECONDS))
    workspace.recorder.attach(facts.requests_file(step), read_attachment(folder / "requests.jsonl") or b"")
    return outcome.ok
