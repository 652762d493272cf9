"""Where cells run: in this process, or through the `Executor` of local processes or of a Dask cluster."""

import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.pipeline.task import Done, Task
from dsh_installcheck.pipeline.worker import perform
from dsh_installcheck.provision.provisioner import FETCHES_AT_ONCE
from dsh_installcheck.system.parallel import process_pool
from dsh_installcheck.system.signals import interrupted_exit_code, unwind_on_signals

# This takes a cell's id, and an error that the cell has just met.
Alert = Callable[[str, Finding], None]


class Workers(Protocol):
    # How many cells' plugins to fetch before a worker is free for them.
    lookahead: int

    @property
    def width(self) -> int:
        """How many cells to have under way."""

    def submit(self, task: Task) -> Future[Done]: ...

    def restarts(self, cell_id: str) -> int:
        """How often the executor itself started the cell again."""

    def close(self) -> None: ...


class ThisProcess:
    """Runs one cell at a time in this process, which saves starting an interpreter and lets each step be shown."""

    width = 1
    # Nothing is fetched ahead, since a process that packing left behind would be blamed on the running plugin.
    lookahead = 0

    def __init__(self, announce: Callable[[str, str], None], alert: Alert) -> None:
        self._announce, self._alert = announce, alert

    def submit(self, task: Task) -> Future[Done]:
        future: Future[Done] = Future()
        future.set_result(perform(task, partial(self._announce, task.record.id), partial(self._alert, task.record.id)))
        return future

    def restarts(self, cell_id: str) -> int:
        return 0

    def close(self) -> None:
        """Do nothing, since no process was started."""


class LocalProcesses:
    """Runs each cell in a worker process, because adopting orphans is a setting of the whole process."""

    lookahead = FETCHES_AT_ONCE

    def __init__(self, width: int, alert: Alert) -> None:
        self.width, self._alert = width, alert
        # A forked worker would inherit this process's holds and its watchdog's pipe, so they are spawned.
        self._pool = process_pool(width)

    def submit(self, task: Task) -> Future[Done]:
        import multiprocessing

        reader, writer = multiprocessing.Pipe(duplex=False) if task.alerts else (None, None)
        try:
            future = self._pool.submit(_perform_or_exit, task, writer)
        except BrokenExecutor:
            self._pool.shutdown()
            self._pool = process_pool(self.width)
            future = self._pool.submit(_perform_or_exit, task, writer)
        if reader and writer:
            future.add_done_callback(lambda _: writer.close())
            threading.Thread(target=self._pass_on, args=(task.record.id, reader), daemon=True).start()
        return future

    def _pass_on(self, cell_id: str, alerts: Any) -> None:
        with alerts, suppress(EOFError, OSError):
            while True:
                self._alert(cell_id, alerts.recv())

    def restarts(self, cell_id: str) -> int:
        return 0

    def close(self) -> None:
        import multiprocessing

        # SIGTERM makes a busy worker clean up and exit.
        for worker in multiprocessing.active_children():
            worker.terminate()
        self._pool.shutdown(cancel_futures=True)


def _perform_or_exit(task: Task, alerts: Any) -> Done:
    try:
        unwind_on_signals()
        done = perform(task, alert=alerts and alerts.send)
        # An idle worker has nothing to clean up, and simply ends.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
    except KeyboardInterrupt:
        # The pool would pass the exception on, and start the next cell.
        os._exit(interrupted_exit_code())
    return done
