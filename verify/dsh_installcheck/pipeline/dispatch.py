"""Hand cells to the workers as their plugins arrive, and give each back when it is done."""

import copy
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Problem
from dsh_installcheck.bundle.recorder import Files, under
from dsh_installcheck.errors import ClusterLostError, InstallcheckError
from dsh_installcheck.pipeline.executors import Workers
from dsh_installcheck.pipeline.fetch import Fetcher
from dsh_installcheck.pipeline.reruns import Reruns
from dsh_installcheck.pipeline.task import Done, Task
from dsh_installcheck.pipeline.tasks import TaskMaker
from dsh_installcheck.plan.model import Cell

MOST_LOSSES = 2


@dataclass(eq=False)
class _Job:
    cell: Cell
    task: Task
    fetch_journal: Files
    reruns: Reruns = field(default_factory=Reruns)
    losses: int = 0

    @property
    def alone(self) -> bool:
        """A lost local worker takes the cells of the whole pool with it, so the last try has no company."""
        return self.reruns.private or self.losses >= MOST_LOSSES


@dataclass
class Dispatcher:
    workers: Workers
    tasks: TaskMaker
    fetcher: Fetcher
    # Is told a cell's id as it starts.
    starting: Callable[[str], None]
    # Removes what something else wrote where a cell is about to be stored, and names it.
    remove_strays: Callable[[str], list[str]]

    def run(self, cells: Sequence[Cell]) -> Iterator[tuple[Task, Done]]:
        """A cell's tarballs stay in the fetcher's folder until the next cell is asked for."""
        queue, again, solitary = deque(cells), deque[_Job](), deque[_Job]()
        running: dict[Future[Done], _Job] = {}
        while queue or again or solitary or running:
            free = max(0, self.workers.width - len(running))
            due = [again.popleft() for _ in range(min(free, len(again)))]
            arrived, awaited = self._arrivals(queue, free - len(due))
            for job in [*due, *arrived] or ([] if queue or again or running else [solitary.popleft()]):
                self.starting(job.cell.id)
                running[self.workers.submit(job.reruns.next_task(job.task))] = job
            for future in wait([*awaited, *running], return_when=FIRST_COMPLETED).done & running.keys():
                job = running.pop(future)
                job.reruns.reasons += ["Its worker was lost, so the cell was run again."] * self.workers.restarts(
                    job.cell.id
                )
                if (done := _outcome(future, job)) is None or self._must_run_again(done, job):
                    (solitary if job.alone else again).append(job)
                    continue
                done.record.reruns = job.reruns.reasons
                done.files |= under(layout.cell_folder(job.cell.id, layout.FETCH), job.fetch_journal)
                yield job.task, done
                self.fetcher.release(job.cell)

    def _arrivals(self, queue: deque[Cell], most: int) -> tuple[list[_Job], list[Future[Any]]]:
        """The next cells whose plugins are here, so that a slow download holds up no other, and the late downloads."""
        upcoming = [(cell, self.fetcher.request(cell.plugin)) for cell in islice(queue, most + self.workers.lookahead)]
        late = {cell.id: arrival for cell, arrival in upcoming if not arrival.done()}
        jobs = []
        for cell in [cell for cell, _ in upcoming if cell.id not in late][:most]:
            queue.remove(cell)
            fetched = [self.fetcher.request(ref).result() for ref in self.fetcher.plugins_of(cell)]
            telling = next((one for one in fetched if one.problem), fetched[0])
            jobs.append(_Job(cell, self.tasks.task(cell, fetched, self.fetcher.folder), telling.journal))
        return jobs, list(late.values())

    def _must_run_again(self, done: Done, job: _Job) -> bool:
        return not job.reruns.is_settled(done, job.task, [*done.disturbed, *self.remove_strays(job.cell.id)])


def _outcome(future: Future[Done], job: _Job) -> Done | None:
    if future.cancelled():
        raise ClusterLostError
    error = future.exception()
    if error is None:
        return future.result()
    if isinstance(error, InstallcheckError):
        raise error
    job.losses += 1
    if job.losses <= MOST_LOSSES:
        job.reruns.reasons.append(f"Its worker was lost ({type(error).__name__}), so the cell was run again.")
        return None
    done = Done(copy.deepcopy(job.task.record))
    done.record.problems.append(Problem("tool.error", f"The cell lost its worker {job.losses} times."))
    return done
