"""One cell's work, as a value that can be sent to another process or machine."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from dsh_installcheck.evidence.record import CellRecord, HostRecord
from dsh_installcheck.evidence.recorder import Files
from dsh_installcheck.plan.model import Cell, HostRef, portable
from dsh_installcheck.provision.plugin import Staged
from dsh_installcheck.scenario.model import Scenario

DEFAULT_PROFILE = "web"


@dataclass(frozen=True)
class Task:
    cell: Cell
    scenario: Scenario
    plugin: Staged
    shelf: Path
    # None stands for a cache of the task's own, in its temporary folder.
    cache: Path | None
    # What a worker has learned stays valid for one run.
    run_id: str
    neighbours: list[Staged] = field(default_factory=list)
    previous: Staged | None = None
    resume_hosts: list[HostRef] = field(default_factory=list)
    user_patch: bytes | None = None
    archived_host: tuple[HostRecord, bytes] | None = None
    keep: bool = False

    @property
    def plugins(self) -> list[Staged]:
        return [self.plugin, *self.neighbours, *([self.previous] if self.previous else [])]

    @property
    def runs_plugin_code(self) -> bool:
        return self.scenario.depth == "boot" or bool(self.scenario.allow_builds)

    def blank_record(self) -> CellRecord:
        """All that is known before anything has run."""
        return CellRecord(
            id=self.cell.id,
            plugin=self.plugin.record,
            host=HostRecord(self.cell.host.label, self.cell.host.source, resolve=self.scenario.resolve),
            profile=self.scenario.profile or DEFAULT_PROFILE,
            scenario=portable(self.scenario),
            started=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            node_request=self.cell.node,
            neighbours=[plugin.record for plugin in self.neighbours],
            previous=self.previous.record if self.previous else None,
        )


@dataclass
class Done:
    record: CellRecord
    # By their paths in the bundle. The record itself and the tarballs are not among them.
    files: Files = field(default_factory=dict)
    # Shared state that was found changed afterwards, by anyone.
    disturbed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
