"""From a plan's cells to tasks, and which cells need none because earlier evidence stands for them."""

import time
from collections.abc import Sequence
from pathlib import Path

from dsh_installcheck import __version__
from dsh_installcheck.evidence.folder import Evidence
from dsh_installcheck.evidence.record import CellRecord, PluginRecord
from dsh_installcheck.formats.digests import data_digest, file_digest
from dsh_installcheck.formats.userfiles import read_text
from dsh_installcheck.judge.audit import Audited
from dsh_installcheck.pipeline.shelf import Shelf, Shelved
from dsh_installcheck.pipeline.task import Task
from dsh_installcheck.plan.model import Cell, Plan, portable
from dsh_installcheck.provision.plugin_spec import FETCHED_KINDS, PluginRef
from dsh_installcheck.provision.store import PLATFORM
from dsh_installcheck.provision.supply import Supply


class TaskMaker:
    """Makes the task of each cell, staging its plugins on the way."""

    def __init__(self, supply: Supply, plan: Plan, shelf: Shelf, *, keep: bool = False) -> None:
        self._supply, self._plan, self._shelf, self._keep = supply, plan, shelf, keep
        self._run_id = supply.settings.run_id
        patch = plan.scenario.user_patch
        self._user_patch = read_text(Path(patch)).encode() if patch else None

    def shelved(self, cell: Cell) -> list[Shelved]:
        return [self._shelf.take(ref) for ref in self._refs(cell)]

    def task(self, cell: Cell) -> Task:
        plan, (plugin, *others) = self._plan, [shelved.staged for shelved in self.shelved(cell)]
        return Task(
            cell=cell,
            scenario=plan.scenario,
            plugin=plugin,
            shelf=self._shelf.folder,
            cache=self._supply.store.root,
            run_id=self._run_id,
            neighbours=others[: len(plan.neighbours)],
            previous=others[-1] if plan.previous else None,
            resume_hosts=plan.resume_hosts,
            user_patch=self._user_patch,
            keep=self._keep,
        )

    def inputs(self, cell: Cell, known: Sequence[PluginRecord] = ()) -> str | None:
        """None where the result depends on files that no digest here covers. `known` plugins are not fetched."""
        scenario, hosts = self._plan.scenario, [cell.host, *self._plan.resume_hosts]
        digests = {plugin.spec: plugin.sha256 for plugin in known if plugin.source in FETCHED_KINDS}
        tarballs = [digests.get(ref.source) or self._shelf.take(ref).staged.record.sha256 for ref in self._refs(cell)]
        if scenario.suite or not all(tarballs) or any(host.source == "path" for host in hosts):
            return None
        day = time.strftime("%Y-%m-%d", time.gmtime()) if scenario.resolve == "today" else None
        files = [self._user_patch, *(file_digest(Path(path)) for path in scenario.probe_files)]
        return data_digest(tarballs, hosts, day, cell.node, portable(scenario), files, PLATFORM, __version__)

    def resumed(self, cells: Sequence[Cell], killed_run: Evidence) -> set[str]:
        """The ids of the finished cells whose inputs are unchanged. A pinned version or commit is not fetched again."""
        records = ((cell, killed_run.cell(cell.id)) for cell in cells)
        return {cell.id for cell, record in records if self._settles(record, cell, record.plugins)}

    def settled(self, cells: Sequence[Cell], earlier: Audited) -> list[str]:
        """The ids of the cells for which the bundle has conclusive evidence, from the same inputs."""
        conclusive = {result.id for result in earlier.results if result.verdict != "inconclusive"}
        candidates = [cell for cell in cells if cell.id in conclusive]
        for cell in candidates:
            self._shelf.request(cell.plugin)
        return [cell.id for cell in candidates if self._settles(earlier.evidence.cell(cell.id), cell)]

    def _settles(self, record: CellRecord, cell: Cell, known: Sequence[PluginRecord] = ()) -> bool:
        """A cell that is settled has no more use for its plugin."""
        if record.inputs is None or record.inputs != self.inputs(cell, known):
            return False
        self._shelf.release(cell)
        return True

    def _refs(self, cell: Cell) -> list[PluginRef]:
        return [ref for ref in (cell.plugin, *self._plan.neighbours, self._plan.previous) if ref]
