"""The same host and profile without the plugin. A control that worked is cached; one that failed is only recorded."""

import functools
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dsh_installcheck import __version__
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import Repair
from dsh_installcheck.bundle.recorder import Files, read_files, write_files
from dsh_installcheck.formats.archive import write_package
from dsh_installcheck.formats.digests import data_digest, file_digest
from dsh_installcheck.formats.messages import plain, row_failures
from dsh_installcheck.formats.versions import HOST_SCOPE
from dsh_installcheck.run import dsh
from dsh_installcheck.run.boot import Parts, start_host
from dsh_installcheck.run.install import prepare
from dsh_installcheck.run.launch import Launch
from dsh_installcheck.run.listing import host_state, list_files
from dsh_installcheck.run.observer import observers
from dsh_installcheck.run.workspace import PACKAGE, Testbed, Workspace, open_workspace
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.system.native import native

PLACEHOLDER = "dsh-installcheck-placeholder"
MOST_REPAIRS = 5


@dataclass(frozen=True)
class Control:
    files: Files
    worked: bool

    @property
    def folder(self) -> str:
        """The folder is named after its content, so a bundle holds it once however many cells share it."""
        return layout.control_folder(data_digest(self.files)[:16])

    @property
    def journal(self) -> Journal:
        return Journal(self.folder, self.files.get)


class _NotWorthKeepingError(Exception):
    def __init__(self, control: Control) -> None:
        self.control = control


def run_control(testbed: Testbed, work: Callable[[Workspace], bool]) -> Control:
    with open_workspace(testbed, "control") as workspace:
        worked = work(workspace)
        return Control(workspace.files(), worked)


def cached_control(testbed: Testbed, purpose: str, key: object, work: Callable[[Workspace], bool]) -> Control:
    """Run a control, or take it from the cache. `key` holds all that affects `work`, apart from the testbed."""
    return cached(testbed, purpose, key, lambda: run_control(testbed, work))


def cached(testbed: Testbed, purpose: str, key: object, make: Callable[[], Control]) -> Control:
    if testbed.host.generation is None:
        return make()

    def build(folder: Path) -> dict[str, Any]:
        control = make()
        if not control.worked:
            raise _NotWorthKeepingError(control)
        write_files(folder, control.files)
        return {}

    scenario = testbed.scenario
    whole_key = (
        (purpose, key, __version__, _assets_digest()),
        (
            testbed.host.generation,
            testbed.tools.node.version,
            testbed.tools.pnpm_version,
            testbed.profile,
            testbed.user_patch,
        ),
        (
            [plugin.record.sha256 for plugin in testbed.neighbours],
            scenario.allow_builds,
            bool(testbed.sandbox),
            scenario.network,
            testbed.private and testbed.private.hidden,
            scenario.terminal,
            scenario.env,
            scenario.converses,
        ),
    )
    label = f"{purpose} control of dsh {testbed.host.record.version} ({testbed.host.record.source}, {testbed.profile})"
    try:
        entry = testbed.provisioner.store.entry("control", whole_key, label, build)
        if not entry.intact():
            entry.discard()
            entry = testbed.provisioner.store.entry("control", whole_key, label, build)
    except _NotWorthKeepingError as failure:
        return failure.control
    return Control(read_files(testbed.provisioner.track(entry).path), worked=True)


def baseline_control(testbed: Testbed, plugin_name: str, *, fresh: bool = False) -> Control:
    """Dump, add and remove a package that does nothing, and at boot depth start the host."""

    def work(workspace: Workspace) -> bool:
        if not (prepare(workspace, create=True) and dsh.dump(workspace, layout.DUMP).ok):
            return False
        if not (
            dsh.add(workspace, layout.ADD, _placeholder(workspace)).ok
            and dsh.remove(workspace, layout.REMOVE, PLACEHOLDER).ok
        ):
            return False
        if not workspace.journal.rows(layout.DUMP):
            return False
        launch = Launch.learned_from(workspace.journal)
        return testbed.scenario.depth == "install" or _boot_and_look(workspace, launch, plugin_name)

    key = (testbed.scenario.depth, control_window(testbed), plugin_name if testbed.user_patch else None)
    return run_control(testbed, work) if fresh else cached_control(testbed, testbed.scenario.depth, key, work)


def _boot_and_look(workspace: Workspace, launch: Launch, plugin_name: str) -> bool:
    hooks = filter(None, (observer.in_control for observer in observers()))
    parts = {module: orders for hook in hooks for module, orders in hook(workspace).items()}
    launch = boot_with_repairs(
        workspace,
        launch,
        parts,
        core={"packages": True},
        window=control_window(workspace.testbed),
        plugin_name=plugin_name,
    )
    workspace.recorder.note(layout.REPAIRS, launch.repairs)
    booted = workspace.journal.booted(layout.BOOT)
    worth_keeping = booted and all(one.after_control(workspace, launch) for one in observers() if one.after_control)
    workspace.recorder.note(layout.FILES, list_files(workspace))
    workspace.recorder.note(layout.HOST_STATE, host_state(workspace))
    return worth_keeping


def boot_with_repairs(
    workspace: Workspace,
    launch: Launch,
    parts: Parts,
    *,
    core: Mapping[str, object],
    window: float = 0,
    plugin_name: str | None = None,
) -> Launch:
    """Boot, and retry with rows disabled that cannot be imported: the host's own, and those naming the plugin."""
    while True:
        outcome = start_host(workspace, layout.BOOT, launch, parts, core=core, window=window, in_control=True)
        broken = [
            Repair(failure.id, failure.name, failure.detail)
            for failure in row_failures(plain(outcome.output))
            if failure.stage == "import" and all(failure.id != repair.id for repair in launch.repairs)
            if failure.name.startswith(HOST_SCOPE) or (plugin_name and f"{failure.name}/".startswith(f"{plugin_name}/"))
        ]
        if workspace.journal.booted(layout.BOOT) or not broken or len(launch.repairs) >= MOST_REPAIRS:
            return launch
        launch = replace(launch, repairs=[*launch.repairs, *broken])


def control_window(testbed: Testbed) -> float:
    """Return the control's late window. It is never below the default, so shorter windows share one control."""
    return max(testbed.scenario.late_window, Scenario().late_window)


def _placeholder(workspace: Workspace) -> str:
    path = workspace.stage / "placeholder.tgz"
    write_package(path, {"package.json": json.dumps({"name": PLACEHOLDER, "version": "0.0.0"})})
    return native.tarball_argument(path, workspace.profile_folder)


@functools.cache
def _assets_digest() -> str:
    """Hash this tool's files that run inside or around the host."""
    patterns = (
        "run/probe/*.*",
        "checks/*/*.?js",
        "api/*.mjs",
        "checks/calibration/specimens/**/*.*",
        "checks/*/driver/*.*",
    )
    return data_digest([file_digest(path) for pattern in patterns for path in sorted(PACKAGE.glob(pattern))])
