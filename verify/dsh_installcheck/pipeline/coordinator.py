"""A whole run, in one pass: reuse, fetch, dispatch, store, seal."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.identity import PART_SEPARATOR
from dsh_installcheck.bundle.recorder import under
from dsh_installcheck.errors import InstallcheckError
from dsh_installcheck.formats.digests import data_digest
from dsh_installcheck.judge.audit import audited
from dsh_installcheck.judge.catalogue import judge_digest
from dsh_installcheck.judge.verdict import load_judges
from dsh_installcheck.pipeline.dispatch import Dispatcher
from dsh_installcheck.pipeline.executors import LocalProcesses, ThisProcess, Workers
from dsh_installcheck.pipeline.fetch import Fetcher, open_fetcher
from dsh_installcheck.pipeline.reuse import latest_settled, settled
from dsh_installcheck.pipeline.run_folder import RunFolder, Sealed
from dsh_installcheck.pipeline.tasks import TaskMaker
from dsh_installcheck.plan.model import Cell, Plan
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.report.progress import Progress
from dsh_installcheck.system.signals import uninterrupted

LOAD_JUDGES_SECONDS = 0.2
CHANGED_EVIDENCE = "Its stored evidence was changed by something else, so the cell was run again."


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


def execute(provisioner: Provisioner, plan: Plan, options: Options, progress: Progress) -> Sealed:
    cells, kept = plan.shard(options.shard), list[str]()
    with ExitStack() as stack:
        fetcher = stack.enter_context(open_fetcher(provisioner, plan, cells, fleet=options.fleet, jobs=options.jobs))
        tasks = TaskMaker(provisioner, plan, keep=options.keep)
        folder = _take_up(stack, plan, cells, options, tasks, fetcher)
        with ExitStack() as opened:
            audits = [opened.enter_context(audited(bundle)) for bundle in options.since]
            for earlier, ids in latest_settled(folder.lacking(cells), audits, tasks, fetcher, progress.say):
                folder.adopt(earlier, ids)
        reused = set(folder.results)
        progress.begin(len(cells), len(reused))
        workers = stack.enter_context(closing(_workers(options, len(cells) - len(reused), progress)))
        dispatcher = Dispatcher(workers, tasks, fetcher, lambda id: progress.step(id, ""), folder.ledger.remove_strays)
        if len(cells) == 1:
            # While dsh's first command runs.
            loader = threading.Timer(LOAD_JUDGES_SECONDS, load_judges)
            loader.start()
            stack.callback(loader.cancel)
        for reasons in ([], [CHANGED_EVIDENCE]):
            for task, done in dispatcher.run(folder.lacking(cells)):
                done.record.reruns[:0] = reasons
                kept += done.kept
                with uninterrupted():
                    result = folder.store(done, task.plugins, fetcher.folder)
                progress.finished(result)
            if not (damaged := folder.drop_damaged()):
                break
            reused -= set(damaged)
        else:
            raise InstallcheckError("A plugin keeps changing the stored evidence; run it in the sandbox.")
        folder.ledger.write(under(layout.PLAN, provisioner.recorder.files()))
        ids = [cell.id for cell in cells]
        sealed = folder.seal(_bundle_name(plan, options.shard), ids, plan.id, len(plan.cells), options.shard)
        return replace(sealed, reused=reused, kept=kept)


def _take_up(
    stack: ExitStack, plan: Plan, cells: Sequence[Cell], options: Options, tasks: TaskMaker, fetcher: Fetcher
) -> RunFolder:
    """The run's folder, with the cells that a killed run finished from the same inputs."""

    def claim(*key: object) -> RunFolder:
        folder = RunFolder(options.out, data_digest(key, options.shard, judge_digest())[:12])
        stack.callback(folder.discard_if_empty)
        return folder

    killed = claim(options.request or plan.id)
    resumed = settled(cells, killed.so_far, tasks, fetcher, own=True)
    others = killed.results.keys() - resumed
    problems = (cell.plugin.problem or cell.host.problem for cell in cells)
    if not (others and any(problem.check.endswith(".unavailable") for problem in problems if problem)):
        killed.drop(others)
        return killed
    # Those other cells may be the very entries that could not be looked up today, so they wait for a better day.
    folder = claim(plan.id, "outage")
    folder.drop(list(folder.results))
    folder.adopt(killed.so_far, resumed)
    return folder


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
