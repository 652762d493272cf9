"""Hand cells to the workers as their plugins arrive, and store each as it comes back or send it out again."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from dsh_installcheck.errors import ClusterLostError, InstallcheckError
from dsh_installcheck.evidence.record import Problem
from dsh_installcheck.evidence.recorder import under
from dsh_installcheck.pipeline.executors import Workers
from dsh_installcheck.pipeline.run_folder import RunFolder
from dsh_installcheck.pipeline.shelf import Shelf
from dsh_installcheck.pipeline.task import Done
from dsh_installcheck.pipeline.task_maker import TaskMaker
from dsh_installcheck.plan.model import Cell
from dsh_installcheck.report.progress import Progress
from dsh_installcheck.system.signals import uninterrupted

MOST_LOSSES = 2


@dataclass(eq=False)
class _Job:
    cell: Cell
    reruns: list[str]
    # With a cache of its own, so that whatever changes there is this plugin's doing.
    private: bool = False
    losses: int = 0

    @property
    def alone(self) -> bool:
        """A lost local worker takes the cells of the whole pool with it, so the last try has no company."""
        return self.private or self.losses >= MOST_LOSSES


class Dispatcher:
    def __init__(self, workers: Workers, tasks: TaskMaker, shelf: Shelf, folder: RunFolder, progress: Progress) -> None:
        self._workers, self._tasks, self._shelf, self._folder, self._progress = workers, tasks, shelf, folder, progress
        self._running: dict[Future[Done], _Job] = {}
        self.kept: list[str] = []

    def run(self, cells: Sequence[Cell], reruns: Sequence[str] = ()) -> None:
        queue, solitary = deque(_Job(cell, [*reruns]) for cell in cells), deque[_Job]()
        while queue or solitary or self._running:
            if not queue and not self._running:
                self._start(solitary.popleft())
            awaited: list[Future[Any]] = [*self._start_arrived(queue), *self._running]
            for future in wait(awaited, return_when=FIRST_COMPLETED).done & self._running.keys():
                job = self._running.pop(future)
                job.reruns += ["Its worker was lost, so the cell was run again."] * self._workers.restarts(job.cell.id)
                if (done := self._outcome(future, job)) is None or self._must_run_again(done, job):
                    (solitary if job.alone else queue).append(job)
                else:
                    self._store(done, job)

    def _start_arrived(self, queue: deque[_Job]) -> list[Future[Any]]:
        """Start the next cells whose plugins are here, so that a slow download holds up no other. Gives the rest."""
        free = max(0, self._workers.width - len(self._running))
        upcoming = {job: self._shelf.request(job.cell.plugin) for job in islice(queue, free + self._workers.lookahead)}
        late = {job: arrival for job, arrival in upcoming.items() if not arrival.done()}
        for job in [job for job in upcoming if job not in late][:free]:
            queue.remove(job)
            self._start(job)
        return list(late.values())

    def _start(self, job: _Job) -> None:
        self._progress.step(job.cell.id, "")
        task = self._tasks.task(job.cell)
        self._running[self._workers.submit(replace(task, cache=None) if job.private else task)] = job

    def _outcome(self, future: Future[Done], job: _Job) -> Done | None:
        if future.cancelled():
            raise ClusterLostError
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
        disturbed = [*done.disturbed, *self._folder.ledger.remove_strays(job.cell.id)]
        if not disturbed:
            return False
        if not job.private:
            job.private = task.runs_plugin_code or bool(job.reruns)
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
