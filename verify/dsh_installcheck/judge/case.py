"""One attempt at one cell, as the checks see it."""

import functools
import re
from dataclasses import dataclass

from dsh_installcheck.evidence.folder import Evidence
from dsh_installcheck.evidence.journal import Journal
from dsh_installcheck.evidence.observation import Report
from dsh_installcheck.evidence.record import Attempt, CellRecord, Finding
from dsh_installcheck.formats.composition import Row, parse_dump
from dsh_installcheck.formats.manifest import Manifest
from dsh_installcheck.formats.messages import MACHINE_FAULT, gist
from dsh_installcheck.formats.package import Package
from dsh_installcheck.formats.patch import Patch, read_patch
from dsh_installcheck.judge.catalogue import finding
from dsh_installcheck.scenario.model import Scenario

KILLED = (-9, 137)


@dataclass(frozen=True)
class Case:
    evidence: Evidence
    cell: CellRecord
    attempt: Attempt

    @property
    def scenario(self) -> Scenario:
        return self.cell.scenario

    @property
    def name(self) -> str:
        return self.cell.plugin.name

    @property
    def package(self) -> Package:
        return self.evidence.package(self.cell.plugin.sha256)

    @property
    def manifest(self) -> Manifest:
        return self.package.manifest

    @functools.cached_property
    def patch(self) -> Patch:
        return read_patch(self.package)

    @functools.cached_property
    def base(self) -> Journal:
        return self.control("base")

    @functools.cached_property
    def baseline(self) -> list[Row]:
        return parse_dump(self.base.text("dump.stdout"))

    @functools.cached_property
    def control_report(self) -> Report:
        return self.base.report("boot") or Report("absent")

    def journal(self, name: str) -> Journal:
        return self.evidence.journal(f"{self.attempt.folder}/{name}")

    def control(self, purpose: str) -> Journal:
        return self.evidence.journal(self.attempt.controls.get(purpose, "controls/absent"))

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
        ordinary = set(self.base.log("boot").splitlines())
        log = journal.text(f"{step}.stderr") if step.startswith("dump") else journal.log(step)
        return gist("\n".join(line for line in log.splitlines() if line not in ordinary))


def machine_fault(journal: Journal, step_name: str, *, timeouts: bool = True) -> Finding | None:
    """Why a step that failed says nothing about the plugin, if that is so."""
    step, log = journal.step(step_name), journal.log_path(step_name)
    if step is None:
        return finding("tool.error", f"The step {step_name} is not in the record.", log=log)
    if step.timed_out and timeouts:
        return finding("machine.timeout", f"The step {step_name} timed out after {step.seconds:.0f} s.", log=log)
    if step.exit in KILLED:
        return finding("machine.resources", f"The step {step_name} was killed, as a lack of memory does.", log=log)
    if fault := MACHINE_FAULT.search(journal.log(step_name)):
        return finding("machine.resources", f"The step {step_name} failed with {fault[0]}.", log=log)
    return None
