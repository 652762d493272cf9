"""The same host and profile without the plugin. A control that worked is cached; one that failed is only recorded."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.recorder import Files, read_files, write_files
from dsh_installcheck.catalogue import source_digest
from dsh_installcheck.formats.digests import data_digest
from dsh_installcheck.run.workspace import Testbed, Workspace, open_workspace
from dsh_installcheck.sequence import NEW_CONTROL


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
    with open_workspace(testbed) as workspace:
        worked = work(workspace)
        return Control(workspace.files(), worked)


def cached_control(testbed: Testbed, purpose: str, key: object, work: Callable[[Workspace], bool]) -> Control:
    """Run a control, or take it from the cache. `key` holds all that affects `work`, apart from the testbed."""
    return cached(testbed, purpose, key, lambda: run_control(testbed, work))


def cached(testbed: Testbed, purpose: str, key: object, make: Callable[[], Control]) -> Control:
    if testbed.host.generation is None:
        return make()

    def build(folder: Path) -> dict[str, Any]:
        testbed.provisioner.recorder.announce(NEW_CONTROL)
        control = make()
        if not control.worked:
            raise _NotWorthKeepingError(control)
        write_files(folder, control.files)
        return {}

    scenario = testbed.scenario
    whole_key = (
        (purpose, key, source_digest()),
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
            testbed.provisioner.disposable,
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
