"""One attempt at a cell, as its record shows it. The runner reads it as it grows, and the judge once it is whole."""

import functools
import re
from dataclasses import dataclass, field, replace
from typing import Protocol

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.layout import Steps
from dsh_installcheck.bundle.observation import Report
from dsh_installcheck.bundle.record import AttemptRecord, CellRecord, Repair
from dsh_installcheck.formats.composition import Row
from dsh_installcheck.formats.manifest import Manifest
from dsh_installcheck.formats.messages import gist
from dsh_installcheck.formats.package import Package
from dsh_installcheck.formats.patch import Patch
from dsh_installcheck.scenario.model import Scenario


class Source(Protocol):
    """A bundle, or a run that is making one."""

    def journal(self, folder: str, /) -> Journal: ...

    def package(self, sha256: str, /) -> Package: ...

    def lock(self, host_digest: str, /) -> str: ...


@dataclass(frozen=True)
class Attempt:
    source: Source
    cell: CellRecord
    record: AttemptRecord
    # The workspace and the steps that a stage is about.
    workspace: str = layout.MAIN
    steps: Steps = field(default_factory=Steps)

    def inside(self, workspace: str, steps: Steps | None = None) -> "Attempt":
        return replace(self, workspace=workspace, steps=steps or Steps())

    @property
    def journal(self) -> Journal:
        return self.source.journal(f"{self.record.folder}/{self.workspace}")

    def control(self, purpose: str) -> Journal:
        return self.source.journal(self.record.controls.get(purpose, layout.control_folder("absent")))

    @property
    def scenario(self) -> Scenario:
        return self.cell.scenario

    @property
    def boots(self) -> bool:
        return self.scenario.depth == "boot"

    @property
    def name(self) -> str:
        return self.cell.plugin.name

    @functools.cached_property
    def package(self) -> Package:
        return self.source.package(self.cell.plugin.sha256)

    @property
    def manifest(self) -> Manifest:
        return self.package.manifest

    @property
    def patch(self) -> Patch:
        return self.package.patch

    @property
    def base(self) -> Journal:
        return self.control(layout.BASE)

    @property
    def baseline(self) -> list[Row]:
        return self.base.rows(layout.DUMP) or []

    @property
    def control_report(self) -> Report:
        return self.base.report(layout.BOOT) or Report("absent")

    @property
    def repairs(self) -> list[Repair]:
        return self.base.data(layout.REPAIRS, list[Repair]) or []

    def failed_step(self, control: Journal) -> str | None:
        """The first step at which a baseline control did not work."""
        names = [step.name for step in control.steps if layout.earlier_try("") not in step.name]
        required = [layout.DUMP, layout.ADD, layout.REMOVE, *([layout.BOOT] if self.boots else [])]
        worked = {
            name: (control.booted if name == layout.BOOT else control.succeeded)(name) for name in (*names, *required)
        }
        return next((name for name, ok in worked.items() if not ok), None)

    def owns(self, row_id: str, name: str) -> bool:
        """Whether a row of a running host is the plugin's. A row without an id gets a random one at boot."""
        inserted = self.patch.inserted
        by_id = any(row.id == row_id and (row.name == name or row.name.startswith((".", "/"))) for row in inserted)
        return (
            by_id or self.manifest.owns(name) or any(row.name == name and not (row.id and row_id) for row in inserted)
        )

    def cause(self, error: str) -> str:
        """An error without what names this plugin, so that a fleet's reports can count the plugins that share it."""
        first_line = error.strip().partition("\n")[0].removeprefix("Error: ")
        return re.sub(rf"(?<![\w-]){re.escape(self.name)}(?![\w-])", "<plugin>", first_line)

    def explain(self, journal: Journal, step: str) -> str:
        """What a step's log says that the control's boot does not."""
        ordinary = set(self.base.log(layout.BOOT).splitlines())
        log = journal.stderr(step) if layout.is_dump(step) else journal.log(step)
        return gist("\n".join(line for line in log.splitlines() if line not in ordinary))
