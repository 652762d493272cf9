"""Pools of processes that do not outlive this one."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any, TypeVar

A = TypeVar("A")
B = TypeVar("B")
MOST_PROCESSES = 8
_inherited: list[Callable[[Any], Any]] = []


def process_pool(size: int, start_method: str = "spawn") -> Executor:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    return ProcessPoolExecutor(size, multiprocessing.get_context(start_method), initializer=_start_worker)


def map_on_all_cores(work: Callable[[A], B], items: Sequence[A], *, least_each: int) -> list[B]:
    """Do the same as `map` in forked copies of this process. `work` must have no side effects."""
    count = min(os.cpu_count() or 1, MOST_PROCESSES, len(items) // least_each)
    # Other threads, and the libraries of macOS, break in a fork.
    if sys.platform != "linux" or threading.active_count() > 1 or count < 2:
        return list(map(work, items))
    _inherited[:] = [work]
    with process_pool(count, "fork") as pool:
        return list(pool.map(_do_inherited_work, items, chunksize=least_each))


def _do_inherited_work(item: object) -> Any:
    return _inherited[0](item)


def follow_parent() -> None:
    """Make a process that `multiprocessing` started get SIGTERM when its parent ends."""
    import multiprocessing

    def wait() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait, daemon=True).start()


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    follow_parent()
