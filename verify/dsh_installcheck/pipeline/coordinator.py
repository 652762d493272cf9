"""Run cells on the workers and store them in a bundle. Every command that runs a plugin calls `execute`."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.recorder import Recorder, under
from dsh_installcheck.errors import InstallcheckError
from dsh_installcheck.pipeline.dispatch import Dispatcher, PreparedTasks, Supply
from dsh_installcheck.pipeline.executors import LocalProcesses, ThisProcess, Workers
from dsh_installcheck.pipeline.run_folder import Contents, RunFolder, Sealed, new_run_folder
from dsh_installcheck.pipeline.task import Task
from dsh_installcheck.report.progress import Progress
from dsh_installcheck.system.signals import uninterrupted

CHANGED_EVIDENCE = "Its stored evidence was changed by something else, so the cell was run again."


def execute(
    supply: Supply,
    contents: Contents,
    folder: RunFolder,
    progress: Progress,
    jobs: int = 1,
    scheduler: str | None = None,
    planning: Recorder | None = None,
) -> Sealed:
    """Run the cells that the folder lacks, and seal it. `planning` has what was recorded before any cell."""
    reused, kept = set(folder.results), list[str]()
    progress.begin(len(contents.cells), len(reused))
    with closing(_workers(jobs, scheduler, len(contents.cells) - len(reused), progress)) as workers:
        dispatcher = Dispatcher(workers, supply, progress.starting, folder.ledger.remove_strays)
        for reasons in ([], [CHANGED_EVIDENCE]):
            for task, done in dispatcher.run([id for id in contents.cells if id not in folder.results]):
                done.record.reruns[:0] = reasons
                kept += done.kept
                with uninterrupted():
                    result = folder.store(done, task.plugins, task.tarballs)
                progress.finished(result)
            if not (damaged := folder.drop_damaged()):
                break
            reused -= set(damaged)
        else:
            raise InstallcheckError("A plugin keeps changing the stored evidence; run it in the sandbox.")
    folder.ledger.write(under(layout.PLAN, planning.files()) if planning else {})
    return replace(folder.seal(contents), reused=reused, kept=kept)


def execute_prepared(tasks: Sequence[Task], name: str, out: Path | None, progress: Progress) -> Sealed:
    """Run and seal tasks that come from no plan. A later run cannot continue them."""
    supply = PreparedTasks(tasks)
    with new_run_folder(out) as folder:
        return execute(supply, Contents(name, list(supply.by_id), tasks[0].run_id, len(tasks)), folder, progress)


def _workers(jobs: int, scheduler: str | None, cells: int, progress: Progress) -> Workers:
    if scheduler and cells:
        from dsh_installcheck.pipeline.cluster import DaskCluster

        return DaskCluster(scheduler, progress.say)
    return (
        LocalProcesses(min(jobs, cells), progress.found)
        if min(jobs, cells) > 1
        else ThisProcess(progress.step, progress.found)
    )
