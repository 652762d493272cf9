"""A scenario's turns, in the cell's own boot, and their session on newer hosts."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from dsh_installcheck.bundle import layout
from dsh_installcheck.checks.turns import facts
from dsh_installcheck.formats.digests import file_digest
from dsh_installcheck.provision.plugin import PackedPlugin
from dsh_installcheck.run.attempt import Runner
from dsh_installcheck.run.boot import Parts, start_host
from dsh_installcheck.run.control import baseline_control, cached_control
from dsh_installcheck.run.conversation import continue_session, play_turns, reopen_sessions
from dsh_installcheck.run.install import install_for_use, prepare
from dsh_installcheck.run.launch import Launch
from dsh_installcheck.run.workspace import Workspace
from dsh_installcheck.sequence import has_turns


def controls(runner: Runner) -> None:
    """The same turns without the plugin."""
    scenario = runner.scenario
    for number, host in enumerate(runner.resume_hosts, 1):
        runner.use_control(
            facts.resume_step(number), baseline_control(replace(runner.testbed, host=host), runner.attempt.name)
        )

    def converse(workspace: Workspace) -> bool:
        if not prepare(workspace, create=True):
            return False
        start_host(workspace, layout.BOOT, runner.launch, play_turns(workspace))
        _resume_elsewhere(runner, workspace, None)
        if scenario.session.after_removal:
            start_host(workspace, layout.REBOOT, runner.launch, continue_session(scenario))
        played = (workspace.journal.conversations(step.name).script for step in workspace.journal.steps)
        return workspace.journal.booted(layout.BOOT) and not any(
            t.ended == "stalled" for script in played if script for t in script.turns
        )

    stored = scenario.session.start_from and file_digest(Path(scenario.session.start_from))
    hosts = [host.generation or host.record for host in runner.resume_hosts]
    key = (scenario.turn, scenario.session.after_removal, stored, hosts)
    runner.use_control(facts.CONTROL, cached_control(runner.testbed, facts.CONTROL, key, converse))


@contextmanager
def around_boot(runner: Runner) -> Iterator[Parts]:
    yield play_turns(runner.workspace) if has_turns(runner.attempt) else {}


def at_second_start(runner: Runner) -> Parts:
    return reopen_sessions(runner.scenario) if has_turns(runner.attempt) else {}


def turns(runner: Runner) -> None:
    _resume_elsewhere(runner, runner.workspace, runner.plugin)


def at_reboot(runner: Runner) -> Parts:
    return (
        continue_session(runner.scenario) if has_turns(runner.attempt) and runner.scenario.session.after_removal else {}
    )


def _resume_elsewhere(runner: Runner, workspace: Workspace, plugin: PackedPlugin | None) -> None:
    for number, host in enumerate(runner.resume_hosts, 1):
        step = facts.resume_step(number)
        # The working folder stays, because dsh files a session under it.
        moved = replace(workspace, testbed=replace(workspace.testbed, host=host), dsh_home=workspace.new_folder("dsh"))
        moved.recorder.hide(dict.fromkeys(host.folders, "<host>"))
        shutil.copytree(workspace.dsh_home / "sessions", moved.dsh_home / "sessions", symlinks=True)
        launch = Launch.learned_from(runner.attempt.control(step))
        if install_for_use(moved, facts.resume_step(number, layout.ADD), plugin):
            start_host(moved, step, launch.with_plugin() if plugin else launch, continue_session(runner.scenario))
