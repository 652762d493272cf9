"""Send a plan's cells to the workers, and store each as it comes back."""

from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from dsh_installcheck import __version__
from dsh_installcheck.errors import InstallcheckError
from dsh_installcheck.evidence.record import Problem
from dsh_installcheck.evidence.recorder import under
from dsh_installcheck.formats.digests import data_digest
from dsh_installcheck.judge.audit import audited
from dsh_installcheck.pipeline.dispatch import Tasks
from dsh_installcheck.pipeline.executors import LocalProcesses, ThisProcess, Workers
from dsh_installcheck.pipeline.run_folder import RunFolder, Sealed
from dsh_installcheck.pipeline.shelf import Shelf
from dsh_installcheck.pipeline.task import Done
from dsh_installcheck.plan.build import PART_SEPARATOR
from dsh_installcheck.plan.model import Cell, Plan
from dsh_installcheck.provision.supply import Supply
from dsh_installcheck.report.progress import Progress
from dsh_installcheck.system.scratch import scratch_folder
from dsh_installcheck.system.signals import uninterrupted

MOST_LOSSES = 2


@dataclass(frozen=True)
class Options:
    out: Path
    jobs: int = 1
    scheduler: str | None = None
    shard: tuple[int, int] | None = None
    since: Sequence[Path] = ()
    keep: bool = False
    fleet: bool = False


@dataclass
class _Job:
    cell: Cell
    # With no other cell under way and a cache of its own, so that whatever changes is this plugin's doing.
    alone: bool = False
    reruns: list[str] = field(default_factory=list)
    losses: int = 0


def execute(supply: Supply, plan: Plan, options: Options, progress: Progress) -> Sealed:
    cells = plan.shard(options.shard)
    with ExitStack() as stack:
        folder = RunFolder(options.out, data_digest(plan.id, options.shard, __version__)[:12])
        stack.callback(folder.discard_if_empty)
        shelf = Shelf(supply, stack.enter_context(scratch_folder()), plan, fleet=options.fleet)
        run = _Run(Tasks(supply, plan, shelf, keep=options.keep), shelf, folder, progress)
        reused = run.reuse(cells, options.since)
        due = [cell for cell in cells if cell.id not in reused]
        progress.begin(len(cells), len(reused))
        with closing(_workers(options, len(due), progress)) as workers:
            run.drain(workers, map(_Job, due))
            if damaged := set(folder.drop_damaged()):
                reason = "Its stored evidence was changed by something else, so the cell was run again."
                run.drain(workers, [_Job(cell, reruns=[reason]) for cell in cells if cell.id in damaged])
                if folder.drop_damaged():
                    raise InstallcheckError("A plugin keeps changing the stored evidence; run again with --isolate.")
        folder.write(under("plan", supply.recorder.files()))
        ids = [cell.id for cell in cells]
        sealed = folder.seal(_bundle_name(plan, options.shard), ids, plan.id, len(plan.cells), options.shard)
        return replace(sealed, reused=reused - damaged, kept=run.kept)


class _Run:
    def __init__(self, tasks: Tasks, shelf: Shelf, folder: RunFolder, progress: Progress) -> None:
        self._tasks, self._shelf, self._folder, self._progress = tasks, shelf, folder, progress
        self.kept: list[str] = []

    def reuse(self, cells: Sequence[Cell], bundles: Sequence[Path]) -> set[str]:
        """Keep what a killed run finished, and take what earlier bundles settle, if the inputs are the same."""
        folder = self._folder
        resumed = {
            cell.id for cell in cells if cell.id in folder.results and self._tasks.is_settled_by(cell, folder.evidence)
        }
        folder.drop(folder.results.keys() - resumed)
        for bundle in bundles:
            with audited(bundle) as earlier:
                open_cells = [cell for cell in cells if cell.id not in folder.results]
                folder.adopt(earlier, self._tasks.settled(open_cells, earlier))
        return set(folder.results)

    def drain(self, workers: Workers, jobs: Iterable[_Job]) -> None:
        queue, suspects = deque(jobs), deque[_Job]()
        running: dict[Future[Done], _Job] = {}
        while queue or suspects or running:
            width = workers.width
            while (queue and len(running) < width) or (suspects and not running):
                job = (queue or suspects).popleft()
                self._progress.step(job.cell.id, "")
                task = self._tasks.task(job.cell)
                running[workers.submit(replace(task, cache=None) if job.alone else task)] = job
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job = running.pop(future)
                job.reruns += ["Its worker was lost, so the cell was run again."] * workers.restarts(job.cell.id)
                if (done := self._outcome(future, job)) is None:
                    queue.append(job)
                elif self._must_run_again(done, job):
                    (suspects if job.alone else queue).append(job)
                else:
                    self._store(done, job)

    def _outcome(self, future: Future[Done], job: _Job) -> Done | None:
        error = future.exception()
        if error is None:
            return future.result()
        if isinstance(error, InstallcheckError):
            raise error
        job.losses += 1
        if job.losses <= MOST_LOSSES:
            job.reruns.append(f"Its worker was lost ({type(error).__name__}), so the cell was run again.")
            return None
        done = Done(self._tasks.task(job.cell).blank_record())
        done.record.problems.append(Problem("tool.error", f"The cell lost its worker {job.losses} times."))
        return done

    def _must_run_again(self, done: Done, job: _Job) -> bool:
        task = self._tasks.task(job.cell)
        disturbed = [*done.disturbed, *self._folder.remove_strays(job.cell.id)]
        if not disturbed:
            return False
        if not job.alone:
            job.alone = task.runs_plugin_code or bool(job.reruns)
            job.reruns.append(f"Found changed: {', '.join(disturbed)}. It was discarded, and the cell was run again.")
            return True
        for attempt in done.record.attempts if task.runs_plugin_code else ():
            attempt.disturbed = disturbed
        # What the plugin broke may also have stopped this tool, which is then not the news.
        if task.runs_plugin_code and done.record.attempts:
            done.record.problems = []
        return False

    def _store(self, done: Done, job: _Job) -> None:
        cell = job.cell
        shelved = self._tasks.shelved(cell)
        done.record.problems = list(
            {p.message: p for p in (*done.record.problems, *(s.problem for s in shelved)) if p}.values()
        )
        done.record.reruns, done.record.inputs = job.reruns, self._tasks.inputs(cell)
        done.files |= under(f"cells/{cell.id}/fetch", next((s for s in shelved if s.problem), shelved[0]).journal)
        self.kept += done.kept
        with uninterrupted():
            result = self._folder.store(done, self._shelf.folder)
        self._shelf.release(cell)
        self._progress.finished(result)


def _workers(options: Options, cells: int, progress: Progress) -> Workers:
    if options.scheduler and cells:
        from dsh_installcheck.pipeline.cluster import DaskCluster

        return DaskCluster(options.scheduler)
    width = min(options.jobs, cells)
    return LocalProcesses(width) if width > 1 else ThisProcess(progress.step)


def _bundle_name(plan: Plan, shard: tuple[int, int] | None) -> str:
    plugins = {cell.id.partition(PART_SEPARATOR)[0] for cell in plan.cells}
    name = plan.cells[0].id if len(plan.cells) == 1 else plugins.pop() if len(plugins) == 1 else "fleet"
    return name + (f"_shard-{shard[0]}-of-{shard[1]}" if shard else "")
