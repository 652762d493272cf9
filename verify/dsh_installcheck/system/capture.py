"""A log of bounded size."""

LOG_LIMIT = 1024 * 1024


class Capture:
    """Keeps the start and the end of a stream. The cut falls between lines, so it never splits a secret."""

    def __init__(self, limit: int = LOG_LIMIT) -> None:
        self._half = limit // 2
        self._head = bytearray()
        self._tail = bytearray()
        self._total = 0

    def write(self, chunk: bytes) -> None:
        room = self._half - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        del self._tail[: -self._half]
        self._total += len(chunk)

    def finish(self) -> tuple[bytes, int]:
        """What was kept, and how many bytes were cut."""
        if self._total == len(self._head) + len(self._tail):
            return bytes(self._head + self._tail), 0
        head = self._head[: self._head.rfind(b"\n") + 1]
        tail = self._tail.partition(b"\n")[2]
        cut = self._total - len(head) - len(tail)
        return bytes(head + f"[dsh-installcheck cut {cut} bytes here]\n".encode() + tail), cut
