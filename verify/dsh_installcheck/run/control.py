"""The same host and profile without the plugin. A control that worked is cached; one that failed is only recorded."""

import functools
import io
import json
import tarfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dsh_installcheck import __version__
from dsh_installcheck.evidence.journal import Journal
from dsh_installcheck.evidence.record import Repair
from dsh_installcheck.evidence.recorder import Files, read_files, write_files
from dsh_installcheck.formats.composition import parse_dump
from dsh_installcheck.formats.digests import data_digest, file_digest
from dsh_installcheck.formats.messages import plain, row_failures
from dsh_installcheck.formats.versions import HOST_SCOPE
from dsh_installcheck.run import dsh
from dsh_installcheck.run.boot import Launch, boot
from dsh_installcheck.run.install import prepare
from dsh_installcheck.run.residue import list_files
from dsh_installcheck.run.workspace import ASSETS, Rig, Workspace, open_workspace
from dsh_installcheck.scenario.model import Scenario

PLACEHOLDER = "dsh-installcheck-placeholder"
MOST_REPAIRS = 5


@dataclass(frozen=True)
class Control:
    files: Files
    worked: bool

    @property
    def folder(self) -> str:
        """Named by content, so that a bundle holds it once however many cells use it."""
        return f"controls/{data_digest(self.files)[:16]}"

    @property
    def launch(self) -> Launch:
        journal = journal_of(self.files)
        launch = Launch.for_profile(parse_dump(journal.text("dump.stdout")))
        return replace(launch, repairs=journal.data("repairs", list[Repair]) or [])


class _NotWorthKeepingError(Exception):
    def __init__(self, control: Control) -> None:
        self.control = control


def journal_of(files: Files) -> Journal:
    return Journal("", lambda name: files.get(name.removeprefix("/")))


def run_control(rig: Rig, work: Callable[[Workspace], bool]) -> Control:
    with open_workspace(rig) as workspace:
        announce = workspace.recorder.announce
        workspace.recorder.announce = lambda step: announce(f"control {step}")
        worked = work(workspace)
        return Control(workspace.recorder.files(), worked)


def cached_control(rig: Rig, purpose: str, key: object, work: Callable[[Workspace], bool]) -> Control:
    """`key` holds whatever shapes `work` beyond the rig."""
    if rig.host.generation is None:
        return run_control(rig, work)

    def build(folder: Path) -> dict[str, Any]:
        control = run_control(rig, work)
        if not control.worked:
            raise _NotWorthKeepingError(control)
        write_files(folder, control.files)
        return {}

    scenario = rig.scenario
    whole_key = (
        (purpose, key, __version__, _assets_digest()),
        (rig.host.generation, rig.tools.node.version, rig.tools.pnpm_version, rig.profile, rig.user_patch),
        (
            [plugin.record.sha256 for plugin in rig.neighbours],
            scenario.allow_builds,
            scenario.isolate,
            scenario.terminal,
        ),
    )
    label = f"{purpose} control of dsh {rig.host.record.version} ({rig.host.record.source}, {rig.profile})"
    try:
        entry = rig.supply.store.entry("control", whole_key, label, build)
        if not entry.intact():
            entry.discard()
            entry = rig.supply.store.entry("control", whole_key, label, build)
    except _NotWorthKeepingError as failure:
        return failure.control
    return Control(read_files(rig.supply.use(entry).path), worked=True)


def baseline(rig: Rig, plugin_name: str, *, fresh: bool = False) -> Control:
    """Dump, add and remove a package that does nothing, and at boot depth start the host."""

    def work(workspace: Workspace) -> bool:
        if not (prepare(workspace, create=True) and (dump := dsh.dump(workspace, "dump")).ok):
            return False
        if not (
            dsh.add(workspace, "add", _placeholder(workspace)).ok and dsh.remove(workspace, "remove", PLACEHOLDER).ok
        ):
            return False
        try:
            launch = Launch.for_profile(parse_dump(dump.stdout.decode(errors="replace")))
        except ValueError:
            return False
        return rig.scenario.depth == "install" or _boot_with_repairs(workspace, launch, plugin_name)

    key = (rig.scenario.depth, _window(rig), plugin_name if rig.user_patch else None)
    return run_control(rig, work) if fresh else cached_control(rig, rig.scenario.depth, key, work)


def _boot_with_repairs(workspace: Workspace, launch: Launch, plugin_name: str) -> bool:
    """Disable the host's own rows that cannot be imported, and the user's rows that wait for the plugin."""
    while True:
        outcome = boot(workspace, "boot", launch, {"packages": True}, window=_window(workspace.rig))
        booted = journal_of(workspace.recorder.files()).booted("boot")
        broken = [
            Repair(failure.id, failure.name, workspace.recorder.redact.text(failure.detail))
            for failure in row_failures(plain(outcome.output))
            if failure.stage == "import" and all(failure.id != repair.id for repair in launch.repairs)
            if failure.name.startswith(HOST_SCOPE) or f"{failure.name}/".startswith(f"{plugin_name}/")
        ]
        if booted or not broken or len(launch.repairs) >= MOST_REPAIRS:
            workspace.recorder.note("repairs", launch.repairs)
            workspace.recorder.note("files", list_files(workspace))
            return booted
        launch = replace(launch, repairs=[*launch.repairs, *broken])


def _window(rig: Rig) -> float:
    """The control is watched at least as long as the plugin, and a shorter window needs no control of its own."""
    return max(rig.scenario.late_window, Scenario().late_window)


def _placeholder(workspace: Workspace) -> str:
    manifest = json.dumps({"name": PLACEHOLDER, "version": "0.0.0"}).encode()
    member = tarfile.TarInfo("package/package.json")
    member.size = len(manifest)
    path = workspace.root / "stage" / "placeholder.tgz"
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(member, io.BytesIO(manifest))
    return str(path)


@functools.cache
def _assets_digest() -> str:
    return data_digest([file_digest(path) for path in sorted(ASSETS.glob("*.*"))])
