"""A whole run: reuse what earlier runs settled, have the other cells run, and seal the bundle."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from dsh_installcheck import __version__
from dsh_installcheck.errors import InstallcheckError
from dsh_installcheck.evidence.recorder import under
from dsh_installcheck.formats.digests import data_digest
from dsh_installcheck.judge.audit import audited
from dsh_installcheck.pipeline.dispatch import Dispatcher
from dsh_installcheck.pipeline.executors import LocalProcesses, ThisProcess, Workers
from dsh_installcheck.pipeline.run_folder import RunFolder, Sealed
from dsh_installcheck.pipeline.shelf import open_shelf
from dsh_installcheck.pipeline.task_maker import TaskMaker
from dsh_installcheck.plan.build import PART_SEPARATOR
from dsh_installcheck.plan.model import Cell, Plan
from dsh_installcheck.provision.supply import Supply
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


def execute(supply: Supply, plan: Plan, options: Options, progress: Progress) -> Sealed:
    cells = plan.shard(options.shard)
    with ExitStack() as stack:
        folder = RunFolder(options.out, _folder_key(plan, options))
        stack.callback(folder.discard_if_empty)
        shelf = stack.enter_context(open_shelf(supply, plan, cells, fleet=options.fleet))
        tasks = TaskMaker(supply, plan, shelf, keep=options.keep)
        reused = _reuse(tasks, folder, cells, options.since)
        due = [cell for cell in cells if cell.id not in reused]
        progress.begin(len(cells), len(reused))
        with closing(_workers(options, len(due), progress)) as workers:
            dispatcher = Dispatcher(workers, tasks, shelf, folder, progress)
            dispatcher.run(due)
            if damaged := set(folder.drop_damaged()):
                reason = "Its stored evidence was changed by something else, so the cell was run again."
                dispatcher.run([cell for cell in cells if cell.id in damaged], reruns=[reason])
                if folder.drop_damaged():
                    raise InstallcheckError("A plugin keeps changing the stored evidence; run again with --isolate.")
        folder.ledger.write(under("plan", supply.recorder.files()))
        ids = [cell.id for cell in cells]
        sealed = folder.seal(_bundle_name(plan, options.shard), ids, plan.id, len(plan.cells), options.shard)
        return replace(sealed, reused=reused - damaged, kept=dispatcher.kept)


def _folder_key(plan: Plan, options: Options) -> str:
    """A plan made during an outage matches no finished cell, so it must leave a killed run's folder alone."""
    problems = (cell.plugin.problem or cell.host.problem for cell in plan.cells)
    outage = 2 * sum(problem.check.endswith(".unavailable") for problem in problems if problem) > len(plan.cells)
    return data_digest(options.request if options.request and not outage else plan.id, options.shard, __version__)[:12]


def _reuse(tasks: TaskMaker, folder: RunFolder, cells: Sequence[Cell], bundles: Sequence[Path]) -> set[str]:
    """Keep what a killed run finished, and take what earlier bundles settle, if the inputs are the same."""
    finished = [cell for cell in cells if cell.id in folder.results]
    folder.drop(folder.results.keys() - tasks.resumed(finished, folder.evidence))
    for bundle in bundles:
        with audited(bundle) as earlier:
            folder.adopt(earlier, tasks.settled([cell for cell in cells if cell.id not in folder.results], earlier))
    return set(folder.results)


def _workers(options: Options, cells: int, progress: Progress) -> Workers:
    if options.scheduler and cells:
        from dsh_installcheck.pipeline.cluster import DaskCluster

        return DaskCluster(options.scheduler, progress.say)
    width = min(options.jobs, cells)
    return LocalProcesses(width) if width > 1 else ThisProcess(progress.step)


def _bundle_name(plan: Plan, shard: tuple[int, int] | None) -> str:
    plugins = {cell.id.partition(PART_SEPARATOR)[0] for cell in plan.cells}
    name = plan.cells[0].id if len(plan.cells) == 1 else plugins.pop() if len(plugins) == 1 else "fleet"
    return name + (f"_shard-{shard[0]}-of-{shard[1]}" if shard else "")
