"""Hand cells to the workers as their plugins arrive, and give each back when it is done."""

import copy
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Protocol

from dsh_installcheck.bundle.record import CellRecord, Problem
from dsh_installcheck.errors import ClusterLostError, InstallcheckError
from dsh_installcheck.pipeline.executors import Workers
from dsh_installcheck.pipeline.reruns import Reruns
from dsh_installcheck.pipeline.task import Done, Task

MOST_LOSSES = 2


class Supply(Protocol):
    """Where the tasks of a run come from."""

    def arrival(self, cell_id: str) -> Future[Any]:
        """Return a future that completes when the cell's plugin has been fetched."""

    def task(self, cell_id: str) -> Task: ...

    def release(self, cell_id: str) -> None:
        """Free the tarball of a cell that has been stored."""


class PreparedTasks:
    """A supply of tasks whose tarballs are here already."""

    def __init__(self, tasks: Iterable[Task]) -> None:
        self.by_id = {task.record.id: task for task in tasks}

    def arrival(self, cell_id: str) -> Future[Any]:
        (arrived := Future[None]()).set_result(None)
        return arrived

    def task(self, cell_id: str) -> Task:
        return self.by_id[cell_id]

    def release(self, cell_id: str) -> None:
        """Do nothing, since the caller that prepared the tasks removes their tarballs."""


@dataclass(eq=False)
class _Job:
    task: Task
    reruns: Reruns = field(default_factory=Reruns)
    losses: int = 0

    @property
    def alone(self) -> bool:
        """Whether the cell must run by itself. The last try does, since a lost local worker ends its whole pool."""
        return self.reruns.private or self.reruns.wants_ports or self.losses >= MOST_LOSSES


@dataclass
class Dispatcher:
    workers: Workers
    supply: Supply
    # This is called when a cell starts.
    starting: Callable[[CellRecord], None]
    # This removes foreign files from the place where a cell will be stored, and returns their names.
    remove_strays: Callable[[str], list[str]]

    def run(self, cell_ids: Sequence[str]) -> Iterator[tuple[Task, Done]]:
        """Run the cells, and yield each when it is done. Its tarballs stay until the caller asks for the next cell."""
        queue, again, solitary = deque(cell_ids), deque[_Job](), deque[_Job]()
        running: dict[Future[Done], _Job] = {}
        while queue or again or solitary or running:
            free = max(0, self.workers.width - len(running))
            due = [again.popleft() for _ in range(min(free, len(again)))]
            arrived, awaited = self._arrivals(queue, free - len(due))
            for job in [*due, *arrived] or ([] if queue or again or running else [solitary.popleft()]):
                self.starting(job.task.record)
                running[self.workers.submit(job.reruns.next_task(job.task))] = job
            for future in wait([*awaited, *running], return_when=FIRST_COMPLETED).done & running.keys():
                job = running.pop(future)
                job.reruns.reasons += ["Its worker was lost, so the cell was run again."] * self.workers.restarts(
                    job.task.record.id
                )
                if (done := _outcome(future, job)) is None or self._must_run_again(done, job):
                    (solitary if job.alone else again).append(job)
                    continue
                done.record.reruns = job.reruns.reasons
                yield job.task, done
                self.supply.release(job.task.record.id)

    def _arrivals(self, queue: deque[str], most: int) -> tuple[list[_Job], list[Future[Any]]]:
        """Return the next cells whose plugins are fetched, and the pending fetches. A slow one delays no other."""
        upcoming = {id: self.supply.arrival(id) for id in islice(queue, most + self.workers.lookahead)}
        late = {id: arrival for id, arrival in upcoming.items() if not arrival.done()}
        arrived = [id for id in upcoming if id not in late][:most]
        for id in arrived:
            queue.remove(id)
        return [_Job(self.supply.task(id)) for id in arrived], list(late.values())

    def _must_run_again(self, done: Done, job: _Job) -> bool:
        return not job.reruns.is_settled(done, job.task, [*done.disturbed, *self.remove_strays(job.task.record.id)])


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
