"""Let another thread do a stream's slow writes, such as compressing, while this one prepares the next."""

import io
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import IO, Any

CHUNK = 1024 * 1024


class _Handing(io.RawIOBase):
    def __init__(self, write: Callable[[bytes], object], thread: ThreadPoolExecutor) -> None:
        self._write, self._thread = write, thread
        self._pending: Future[object] | None = None
        self._size = 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def write(self, data: Any) -> int:
        self.wait()
        self._pending = self._thread.submit(self._write, bytes(data))
        self._size += len(data)
        return len(data)

    def wait(self) -> None:
        if self._pending:
            self._pending.result()


@contextmanager
def write_behind(write: Callable[[bytes], object]) -> Iterator[IO[bytes]]:
    """What `write` raises is raised here, by the end at the latest."""
    with ThreadPoolExecutor(1) as thread:
        with io.BufferedWriter(handing := _Handing(write, thread), CHUNK) as stream:
            yield stream
        handing.wait()
