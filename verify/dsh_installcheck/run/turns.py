"""Keyless turns through the host's real agent loop, and reopening their session."""

import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from dsh_installcheck.provision.plugin import Staged
from dsh_installcheck.run import dsh
from dsh_installcheck.run.boot import BOOT_SECONDS, Launch, boot, ended_cleanly, read_attachment
from dsh_installcheck.run.install import add, prepare
from dsh_installcheck.run.workspace import ASSETS, Rig, Workspace
from dsh_installcheck.scenario.model import Turn

REOPEN = Turn(prompt="Continue.")


def converse(workspace: Workspace, plugin: Staged | None, launch: Launch, newer: Sequence[tuple[Rig, Launch]]) -> bool:
    """Play the scenario's turns, with the plugin or as their control. Says whether every command exited 0."""
    scenario = workspace.rig.scenario
    if not _install(workspace, "add", plugin):
        return False
    active = launch.with_plugin() if plugin else launch
    can_resume = _can_resume(workspace, "help", launch)
    for number, turn in enumerate(scenario.turn, 1):
        session = _last_session(workspace) if can_resume else None
        if not _turn(workspace, f"turn-{number}", active, turn, session):
            return False
    worked = ended_cleanly(boot(workspace, "reload", active, {"sessions": True}))
    if (session := _last_session(workspace)) is None:
        return False
    for number, (rig, newer_launch) in enumerate(newer, 1):
        # The working folder stays, because dsh files a session under it.
        moved = replace(workspace, rig=rig, dsh_home=workspace.new_folder("dsh"))
        shutil.copytree(workspace.dsh_home / "sessions", moved.dsh_home / "sessions", symlinks=True)
        step = f"resume-{number}"
        if not _install(moved, f"{step}-add", plugin):
            worked = False
        elif _can_resume(moved, f"{step}-help", newer_launch):
            worked &= _turn(moved, step, newer_launch.with_plugin() if plugin else newer_launch, REOPEN, session)
    if scenario.session.after_removal and can_resume:
        removed = plugin is None or dsh.remove(workspace, "remove", plugin.record.name).ok
        worked &= removed and _turn(workspace, "resume-removed", launch, REOPEN, session)
    return worked


def _install(workspace: Workspace, step: str, plugin: Staged | None) -> bool:
    return prepare(workspace, [plugin] if plugin else []) and (plugin is None or add(workspace, step, plugin))


def _can_resume(workspace: Workspace, step: str, launch: Launch) -> bool:
    scenario = workspace.rig.scenario
    if len(scenario.turn) == 1 and not scenario.session.after_removal and not scenario.session.resume_on:
        return False
    return dsh.RESUME_FLAG in dsh.app_help(workspace, step, [launch.write_overlay(workspace.new_folder("help"))]).output


def _last_session(workspace: Workspace) -> str | None:
    """The newest top-level session. A subagent's has another kind of id."""
    folders = sorted(workspace.dsh_home.glob("sessions/*/session-*"), key=lambda folder: folder.lstat().st_mtime_ns)
    return folders[-1].name if folders else None


def _turn(workspace: Workspace, step: str, launch: Launch, turn: Turn, session: str | None) -> bool:
    folder, workspace.plugin_has_run = workspace.new_folder("model"), True
    call = turn.call and {"id": f"installcheck_{step}_call", "tool": turn.call.tool, "arguments": turn.call.arguments}
    (folder / "turn.json").write_bytes(msgspec.json.encode({"call": call, "reply": turn.reply}))
    model = [sys.executable, "-I", os.fspath(ASSETS / "scripted_model.py"), os.fspath(folder)]
    command = workspace.command(
        [*model, *dsh.turn_argv(workspace, [launch.write_overlay(folder)], turn.prompt, session)]
    )
    outcome = workspace.recorder.run(step, replace(command, timeout=workspace.rig.scenario.timeout or BOOT_SECONDS))
    workspace.recorder.attach(f"{step}.requests.jsonl", read_attachment(folder / "requests.jsonl") or b"")
    return outcome.ok
