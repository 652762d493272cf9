"""An archive's small files, end to end in one. Making and removing a fleet's files costs more than judging them."""

import bisect
import functools
from pathlib import Path

from dsh_installcheck.system.native import native


class Spool:
    def __init__(self, path: Path) -> None:
        self._stream = path.open("x+b")
        # Each file's offset and size, in one number.
        self._places: dict[str, int] = {}
        self._size = 0

    def add(self, name: str, data: bytes) -> None:
        self._places[name] = self._size << 32 | len(data)
        self._size += self._stream.write(data)

    def finish(self) -> None:
        self._stream.flush()

    def read(self, name: str) -> bytes | None:
        if (place := self._places.get(name)) is None:
            return None
        return native.read_at(self._stream, place >> 32, place & 0xFFFFFFFF)

    def names(self, folder: str) -> list[str]:
        """0 follows / in every encoding."""
        return self._sorted[bisect.bisect(self._sorted, f"{folder}/") : bisect.bisect_left(self._sorted, f"{folder}0")]

    @functools.cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._places)

    def close(self) -> None:
        self._stream.close()
