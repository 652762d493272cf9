"""Hold conversations in the cell's own boots, and continue a scenario's session on newer hosts."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.checks.conversation import facts
from dsh_installcheck.checks.conversation.facts import new_faults
from dsh_installcheck.facts.conversation import FIRST_SESSION, LONG_SESSION, conversations
from dsh_installcheck.facts.progress import has_turns
from dsh_installcheck.formats.digests import file_digest
from dsh_installcheck.formats.versions import HOST_SCOPE
from dsh_installcheck.provision.plugins.fetch import PackedPlugin
from dsh_installcheck.run.baseline import baseline_control
from dsh_installcheck.run.boot import Parts, start_host
from dsh_installcheck.run.control import cached_control
from dsh_installcheck.run.conversation import continue_session, play_turns, reopen_sessions
from dsh_installcheck.run.install import prepare, prepare_and_add
from dsh_installcheck.run.launch import Launch
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.run.workspace import Workspace
from dsh_installcheck.system.native import native

FIRST_USE_PART, LONG_USE_PART, TOGGLE_PART = (
    Path(__file__).with_name(name) for name in ("first_use.mjs", "long_use.mjs", "toggle.mjs")
)
LONG_USE: Parts = {LONG_USE_PART: {"session": LONG_SESSION}}


def in_control(workspace: Workspace) -> Parts:
    return {FIRST_USE_PART: {"session": FIRST_SESSION}, **LONG_USE} if workspace.testbed.scenario.converses else {}


def after_control(workspace: Workspace, launch: Launch) -> bool:
    """Run the control's second start, and return whether to cache it. A refusal repeats, but a stall may not."""
    if not workspace.testbed.scenario.converses:
        return True
    with workspace.at_default_place():
        start_host(workspace, layout.SECOND_START, launch, _resuming(workspace), without_variable=True)
    use = conversations(workspace.journal, layout.BOOT).use
    return workspace.journal.booted(layout.SECOND_START) and use is not None and use.turn.ended != "stalled"


def _first_use(runner: Runner) -> Parts:
    if not (runner.attempt.uses and runner.attempt.holds_sessions and (usual := runner.attempt.control_first_use)):
        return {}
    return {
        FIRST_USE_PART: {"session": FIRST_SESSION, "usual": {"harmless": usual.harmless, "presets": usual.presets}},
        **LONG_USE,
    }


def _reopening(workspace: Workspace) -> Parts:
    """Give orders to reopen the first session. A turn that never began stored none; a failed one may lack a prompt."""
    use = conversations(workspace.journal, layout.BOOT).use
    if not (use and use.turn.history):
        return {}
    remembers = use.turn.completed and use.turn.requests > 0
    return {FIRST_USE_PART: {"session": FIRST_SESSION, "reopens": True, "remembers": remembers}}


def _resuming(workspace: Workspace) -> Parts:
    long = facts.probed(workspace.journal, layout.BOOT).long
    resuming = {LONG_USE_PART: {"session": LONG_SESSION, "resumes": True}} if long and long.after_compaction else {}
    return _reopening(workspace) | resuming


def second_start(runner: Runner) -> None:
    """Start the host again. With --no-use, this only reads the scenario's sessions from disk."""
    uses = runner.attempt.uses
    with runner.workspace.at_default_place():
        _start(runner, layout.SECOND_START, without_variable=uses and not runner.testbed.keeps_variable)
    if uses and not runner.testbed.skips_waits and new_faults(runner.attempt, layout.SECOND_START, runner.judge):
        _start(runner, layout.WITH_VARIABLE, without_variable=False)


def _start(runner: Runner, step: str, *, without_variable: bool) -> None:
    attempt, parts = runner.attempt, runner.orders(lambda topic: topic.at_second_start)
    if attempt.uses and (first := attempt.journal.report(layout.BOOT)):
        # The host's own packages are not toggled, since the plugin is not to blame if they cannot restart.
        parts[TOGGLE_PART] = [
            row.path
            for row in first.rows
            if attempt.owns(row.id, row.name) and row.state == "active" and not row.group
            if attempt.manifest.owns(row.name) or not row.name.startswith((HOST_SCOPE, "cordis:"))
        ]
    # The probe does not wait for the host to stop, since the first start has shown how it stops.
    start_host(
        runner.workspace,
        step,
        runner.launch_with_plugin,
        parts,
        core={"lingerMs": 0, "abrupt": runner.testbed.skips_waits},
        dialogue=True,
        without_variable=without_variable,
    )


def controls(runner: Runner) -> None:
    """Run the controls for the scenario's turns: the same turns without the plugin."""
    scenario = runner.scenario
    for number, host in enumerate(runner.resume_hosts, 1):
        runner.record_control(
            facts.resume_step(number), baseline_control(replace(runner.testbed, host=host), runner.attempt.name)
        )

    def converse(workspace: Workspace) -> bool:
        if not prepare(workspace, create=True):
            return False
        start_host(workspace, layout.BOOT, runner.launch, play_turns(workspace))
        _resume_elsewhere(runner, workspace, None)
        if scenario.session.after_removal:
            start_host(workspace, layout.REBOOT, runner.launch, continue_session(scenario))
        played = (conversations(workspace.journal, step.name).script for step in workspace.journal.steps)
        return workspace.journal.booted(layout.BOOT) and not any(
            t.ended == "stalled" for script in played if script for t in script.turns
        )

    stored = scenario.session.start_from and file_digest(Path(scenario.session.start_from))
    hosts = [host.generation or host.record for host in runner.resume_hosts]
    key = (scenario.turn, scenario.session.after_removal, stored, hosts)
    runner.record_control(facts.CONTROL, cached_control(runner.testbed, facts.CONTROL, key, converse))


def turns(runner: Runner) -> None:
    _resume_elsewhere(runner, runner.workspace, runner.successor or runner.plugin)


def _playing(runner: Runner) -> Parts:
    return play_turns(runner.workspace) if has_turns(runner.attempt) else {}


def _reopening_turns(runner: Runner) -> Parts:
    return reopen_sessions(runner.scenario) if has_turns(runner.attempt) else {}


def _continuing(runner: Runner) -> Parts:
    wanted = has_turns(runner.attempt) and runner.scenario.session.after_removal
    return continue_session(runner.scenario) if wanted else {}


def _resume_elsewhere(runner: Runner, workspace: Workspace, plugin: PackedPlugin | None) -> None:
    for number, host in enumerate(runner.resume_hosts, 1):
        step = facts.resume_step(number)
        # The working folder stays, because dsh files a session under it.
        moved = replace(workspace, testbed=replace(workspace.testbed, host=host), dsh_home=workspace.new_folder("dsh"))
        moved.recorder.hide(dict.fromkeys(host.folders, "<host>"))
        left_out = partial(_not_stored_data, workspace.dsh_home)
        shutil.copytree(workspace.dsh_home, moved.dsh_home, ignore=left_out, dirs_exist_ok=True)
        launch = Launch.learned_from(runner.attempt.control(step))
        if prepare_and_add(moved, facts.resume_step(number, layout.ADD), plugin):
            start_host(
                moved,
                step,
                launch.with_plugin(plugin.record.name) if plugin else launch,
                continue_session(runner.scenario),
            )


def _not_stored_data(home: Path, folder: str, names: list[str]) -> list[str]:
    """An upgrade keeps all the data. The profile is made again, and a link could lead out of the new home."""
    paths = (Path(folder, name) for name in names)
    return [
        path.name
        for path in paths
        if path == home / "profiles" or native.is_link(path) or not (path.is_dir() or path.is_file())
    ]


OBSERVER = Observer(
    {sequence.TURN_CONTROLS: controls, sequence.SECOND_START: second_start, sequence.TURNS: turns},
    at_boot={sequence.FIRST_USE: _first_use, sequence.TURNS: _playing},
    at_second_start={sequence.FIRST_USE: lambda runner: _resuming(runner.workspace), sequence.TURNS: _reopening_turns},
    at_boot_without={sequence.FIRST_USE: lambda runner: _reopening(runner.workspace), sequence.TURNS: _continuing},
    in_control=in_control,
    after_control=after_control,
)
