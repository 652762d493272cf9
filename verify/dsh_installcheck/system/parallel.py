"""Share pure work among the cores, where a process can be copied safely."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

A = TypeVar("A")
B = TypeVar("B")
MOST_PROCESSES = 8


def map_on_all_cores(work: Callable[[A], B], items: Sequence[A], *, least_each: int) -> list[B]:
    """As `map`. A share whose process gives no answer is done again here, so every error is raised here, in order."""
    count = min(os.cpu_count() or 1, MOST_PROCESSES, len(items) // least_each)
    # A spawned process would run its caller's script again. Other threads, and macOS's libraries, break in a fork.
    if sys.platform != "linux" or threading.active_count() > 1 or count < 2:
        return list(map(work, items))
    import multiprocessing

    own, *others = (items[len(items) * n // count : len(items) * (n + 1) // count] for n in range(count))
    with ExitStack() as stack:
        readers: list[Connection] = []
        for share in others:
            reader, writer = multiprocessing.Pipe(duplex=False)
            readers.append(stack.enter_context(reader))
            with writer:
                context = multiprocessing.get_context("fork")
                process = context.Process(target=_answer, args=(work, share, writer, readers))
                process.start()
            stack.callback(process.join)
            stack.callback(process.kill)
        results = list(map(work, own))
        for share, reader in zip(others, readers, strict=True):
            try:
                results += reader.recv()
            except (EOFError, OSError):
                results += map(work, share)
    return results


def _answer(work: Callable[[A], B], share: Sequence[A], writer: "Connection", readers: "list[Connection]") -> None:
    try:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        # With these open, it would wait for ever to answer a parent that was killed.
        for reader in readers:
            reader.close()
        writer.send(list(map(work, share)))
    finally:
        os._exit(0)
