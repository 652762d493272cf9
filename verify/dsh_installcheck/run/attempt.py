"""One attempt at a cell: its controls, the main sequence, and whatever else the scenario asks for."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol

import msgspec

from dsh_installcheck.evidence.journal import Journal
from dsh_installcheck.evidence.record import Attempt
from dsh_installcheck.evidence.recorder import Files, under
from dsh_installcheck.formats.messages import REFUSAL
from dsh_installcheck.provision.host import Host
from dsh_installcheck.provision.plugin import Staged
from dsh_installcheck.run import dsh, lifecycle
from dsh_installcheck.run.boot import Launch, boot, ended_cleanly
from dsh_installcheck.run.control import Control, baseline, cached_control, journal_of
from dsh_installcheck.run.install import prepare
from dsh_installcheck.run.workspace import Rig, Workspace, open_workspace


class Watcher(Protocol):
    """Told when plugin code may be running."""

    def plugin_starts(self) -> None: ...

    def plugin_stopped(self) -> None: ...


class Trial:
    """Adds its journals and controls to `files`."""

    def __init__(self, rig: Rig, plugin: Staged, folder: str, files: Files, watcher: Watcher) -> None:
        self._rig, self._plugin, self._files, self._watcher = rig, plugin, files, watcher
        self.record = Attempt(folder)

    def run(self, previous: Staged | None, resume_hosts: Sequence[Host]) -> None:
        rig, plugin, scenario = self._rig, self._plugin, self._rig.scenario
        base = self._control("base", baseline(rig, plugin.record.name))
        if not base.worked:
            return
        launch = base.launch if scenario.depth == "boot" else None
        main = self._journal(
            "main", lambda ws: lifecycle.install_and_remove(ws, plugin, launch, stopped=self._watcher.plugin_stopped)
        )
        if launch and scenario.seam:
            self._seams(launch)
        if not main.succeeded("add"):
            if REFUSAL.search(main.log("add")):
                self._journal("exempt", lambda ws: lifecycle.install_and_remove(ws, plugin, launch, exempt=True))
            return
        if _aftermath_failed(main):
            # The cached control may be older than whatever is now wrong with this machine.
            self._control("recheck", baseline(rig, plugin.record.name, fresh=True))
        if previous:
            self._journal("upgrade", lambda ws: lifecycle.upgrade_and_roll_back(ws, previous, plugin, launch))
        if launch and main.booted("boot"):
            self._extras(launch, resume_hosts)

    def _extras(self, launch: Launch, resume_hosts: Sequence[Host]) -> None:
        from dsh_installcheck.run.browser import visit
        from dsh_installcheck.run.suite import run_suite

        rig, plugin, scenario = self._rig, self._plugin, self._rig.scenario
        if scenario.turn:
            self._turns(resume_hosts)
        if scenario.probe:
            self._journal("probe", lambda workspace: lifecycle.run_own_probe(workspace, plugin, launch))
        if scenario.browser and launch.web:
            control = cached_control(rig, "browser", scenario.late_window, lambda ws: visit(ws, None, launch))
            if self._control("browser", control).worked:
                self._journal("browser", lambda workspace: visit(workspace, plugin, launch))
        for number, suite in enumerate(scenario.suite, 1):
            self._journal(f"suite-{number}", partial(run_suite, suite=suite, plugin=plugin))

    def _turns(self, resume_hosts: Sequence[Host]) -> None:
        from dsh_installcheck.run.turns import converse

        scenario = msgspec.structs.replace(self._rig.scenario, terminal=False)
        rig = replace(self._rig, profile=dsh.TURN_PROFILE, scenario=scenario)
        launches = []
        for number, other in enumerate([rig, *(replace(rig, host=host) for host in resume_hosts)]):
            base = self._control(f"headless-{number}", baseline(other, self._plugin.record.name))
            if not base.worked:
                return
            launches.append((other, base.launch))
        (_, launch), *newer = launches
        key = (scenario.turn, scenario.session.after_removal, [host.generation or host.record for host in resume_hosts])
        self._control("turns", cached_control(rig, "turns", key, lambda ws: converse(ws, None, launch, newer)))
        self._journal("turns", lambda workspace: converse(workspace, self._plugin, launch, newer), rig)

    def _seams(self, launch: Launch) -> None:
        seams = msgspec.to_builtins(self._rig.scenario.seam)

        def look(workspace: Workspace) -> bool:
            return prepare(workspace, create=True) and ended_cleanly(boot(workspace, "boot", launch, {"seams": seams}))

        self._control("seams", cached_control(self._rig, "seams", seams, look))

    def _control(self, purpose: str, control: Control) -> Control:
        self.record.controls[purpose] = control.folder
        self._files |= under(control.folder, control.files)
        return control

    def _journal(self, name: str, work: Callable[[Workspace], object], rig: Rig | None = None) -> Journal:
        self._watcher.plugin_starts()
        with open_workspace(rig or self._rig, keep=self._rig.keep) as workspace:
            announce = workspace.recorder.announce
            workspace.recorder.announce = lambda step: announce(step if name == "main" else f"{name} {step}")
            work(workspace)
        files = workspace.recorder.files()
        self._files |= under(f"{self.record.folder}/{name}", files)
        return journal_of(files)


def _aftermath_failed(main: Journal) -> bool:
    """Whether a step failed that ran after the plugin was gone."""
    return not main.succeeded("dump-removed") or bool(main.step("reboot") and not main.booted("reboot"))
