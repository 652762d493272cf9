"""The plugins of a run, each packed or fetched once, when its first cell is due."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.errors import InputError, UnavailableError
from dsh_installcheck.evidence.record import Problem
from dsh_installcheck.evidence.recorder import Files
from dsh_installcheck.plan.model import Cell, Plan
from dsh_installcheck.provision.plugin import Staged, describe, stage
from dsh_installcheck.provision.plugin_spec import PluginRef
from dsh_installcheck.provision.supply import Supply


@dataclass(frozen=True)
class Shelved:
    # Without a digest if there was a problem.
    staged: Staged
    problem: Problem | None
    journal: Files


class Shelf:
    def __init__(self, supply: Supply, folder: Path, plan: Plan, *, fleet: bool) -> None:
        self.folder = folder
        self._supply, self._isolate, self._fleet = supply, plan.scenario.isolate, fleet
        self._shelved: dict[str, Shelved] = {}
        self._users = Counter(
            ref.source for ref in (*(cell.plugin for cell in plan.cells), *plan.neighbours, plan.previous) if ref
        )

    def take(self, ref: PluginRef) -> Shelved:
        if ref.source not in self._shelved:
            self._shelved[ref.source] = self._stage(ref)
        return self._shelved[ref.source]

    def release(self, cell: Cell) -> None:
        """A fleet's downloads are not kept twice, here and in the bundle."""
        self._users[cell.plugin.source] -= 1
        if (
            cell.plugin.kind == "registry"
            and self._users[cell.plugin.source] <= 0
            and (shelved := self._shelved.pop(cell.plugin.source, None))
            and all(other.staged.record.sha256 != shelved.staged.record.sha256 for other in self._shelved.values())
        ):
            (self.folder / f"{shelved.staged.record.sha256}.tgz").unlink(missing_ok=True)

    def _stage(self, ref: PluginRef) -> Shelved:
        supply = self._supply.with_own_journal()
        staged, problem = Staged(describe(ref)), None
        try:
            staged = stage(supply, ref, self.folder, isolate=self._isolate)
        except UnavailableError as error:
            problem = Problem(error.check, error.message)
        except InputError as error:
            if not self._fleet:
                raise
            problem = Problem("plugin.unusable", str(error))
        redact = supply.recorder.redact
        staged.record.spec = redact.text(staged.record.spec)
        if problem:
            problem.message = redact.text(problem.message)
            staged.record.name = redact.text(staged.record.name)
        return Shelved(staged, problem, supply.recorder.files())
