"""Run a plan: reuse what earlier evidence settles, and fetch the plugins of the other cells."""

from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from dsh_installcheck.audit.bundle import audited
from dsh_installcheck.bundle.identity import PART_SEPARATOR
from dsh_installcheck.catalogue import source_digest
from dsh_installcheck.formats.digests import data_digest
from dsh_installcheck.pipeline.coordinator import execute
from dsh_installcheck.pipeline.fetch import Fetched, Fetcher, open_fetcher
from dsh_installcheck.pipeline.recorded_way import recorded_way
from dsh_installcheck.pipeline.reuse import latest_settled, settled
from dsh_installcheck.pipeline.run_folder import Contents, RunFolder, Sealed
from dsh_installcheck.pipeline.task import Task
from dsh_installcheck.pipeline.tasks import TaskMaker
from dsh_installcheck.plan.model import Cell, Plan
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.report.progress import Progress


@dataclass(frozen=True)
class Options:
    out: Path
    jobs: int = 1
    scheduler: str | None = None
    shard: tuple[int, int] | None = None
    since: Sequence[Path] = ()
    keep: bool = False
    fleet: bool = False
    # What was asked for, before any version was resolved. A killed run is continued by the same request.
    request: str = ""


@dataclass(frozen=True)
class _PlannedTasks:
    cells: dict[str, Cell]
    tasks: TaskMaker
    fetcher: Fetcher
    spare_cores: int
    alerts: bool
    out: Path

    def arrival(self, cell_id: str) -> Future[Fetched]:
        return self.fetcher.request(self.cells[cell_id].plugin)

    def task(self, cell_id: str) -> Task:
        fetched = [self.fetcher.request(ref).result() for ref in self.fetcher.plugins_of(self.cells[cell_id])]
        task = self.tasks.task(self.cells[cell_id], fetched, self.fetcher.folder)
        way = recorded_way(self.out, task.record.plugin.name, only) if (only := task.scenario.only) else None
        return replace(task, spare_cores=self.spare_cores, alerts=self.alerts, way=way)

    def release(self, cell_id: str) -> None:
        self.fetcher.release(self.cells[cell_id])


def run_plan(provisioner: Provisioner, plan: Plan, options: Options, progress: Progress) -> Sealed:
    cells = plan.shard(options.shard)
    with ExitStack() as stack:
        fetcher = stack.enter_context(open_fetcher(provisioner, plan, cells, fleet=options.fleet, jobs=options.jobs))
        tasks = TaskMaker(provisioner, plan, keep=options.keep)
        folder = _claim_folder(stack, plan, cells, options, tasks, fetcher)
        with ExitStack() as opened:
            audits = [opened.enter_context(audited(bundle)) for bundle in options.since]
            lacking = [cell for cell in cells if cell.id not in folder.results]
            for earlier, ids in latest_settled(lacking, audits, tasks, fetcher, progress.say):
                folder.adopt(earlier, ids)
        spare_cores = 0 if options.scheduler else max(0, options.jobs // max(1, len(cells)) - 1)
        supply = _PlannedTasks(
            {cell.id: cell for cell in cells}, tasks, fetcher, spare_cores, not options.fleet, options.out
        )
        contents = Contents(
            _bundle_name(plan, options.shard), list(supply.cells), plan.id, len(plan.cells), options.shard
        )
        return execute(supply, contents, folder, progress, options.jobs, options.scheduler, provisioner.recorder)


def _claim_folder(
    stack: ExitStack, plan: Plan, cells: Sequence[Cell], options: Options, tasks: TaskMaker, fetcher: Fetcher
) -> RunFolder:
    """Claim the run's folder, and keep the cells in it that a killed run finished from the same inputs."""

    def claim(*key: object) -> RunFolder:
        folder = RunFolder(options.out, data_digest(key, options.shard, source_digest())[:12])
        stack.callback(folder.discard_if_empty)
        return folder

    killed = claim(options.request or plan.id)
    resumed = settled(cells, killed.so_far, tasks, fetcher, own=True)
    others = killed.results.keys() - resumed
    problems = (cell.plugin.problem or cell.host.problem for cell in cells)
    if not (others and any(problem.check.endswith(".unavailable") for problem in problems if problem)):
        killed.drop(others)
        return killed
    # The other cells may belong to plugins that could not be looked up today, so their folder stays for a later run.
    folder = claim(plan.id, "outage")
    folder.drop(list(folder.results))
    folder.adopt(killed.so_far, resumed)
    return folder


def _bundle_name(plan: Plan, shard: tuple[int, int] | None) -> str:
    plugins = {cell.id.partition(PART_SEPARATOR)[0] for cell in plan.cells}
    name = plan.cells[0].id if len(plan.cells) == 1 else plugins.pop() if len(plugins) == 1 else "fleet"
    return name + (f"_shard-{shard[0]}-of-{shard[1]}" if shard else "")
