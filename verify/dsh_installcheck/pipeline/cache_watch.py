"""Notice when the cache entries that a cell used have changed, and take them out of service."""

import threading
from collections.abc import Callable, Sequence

from dsh_installcheck.provision.cache.store import Entry

_found_intact: set[tuple[str, str]] = set()


class CacheWatch:
    """Checks cache entries on a background thread, since checking a host takes as long as one of dsh's commands."""

    def __init__(self, run_id: str, entries: Sequence[Entry], is_exposed: Callable[[], bool]) -> None:
        """`entries` may still grow. `is_exposed` tells whether plugin code runs where it can write to them."""
        self._run_id, self._entries, self._is_exposed = run_id, entries, is_exposed
        self._changed: list[str] = []
        self._thread: threading.Thread | None = None
        self._up_to_date = False

    def plugin_starts(self) -> None:
        if self._is_exposed():
            self._up_to_date = False
        elif not self._up_to_date:
            self._start(self._unseen())

    def plugin_stopped(self) -> None:
        if self._is_exposed():
            self._start(list(self._entries))

    def changed(self) -> list[str]:
        if not self._up_to_date:
            self._start(list(self._entries) if self._is_exposed() else self._unseen())
        assert self._thread
        self._thread.join()
        return list(dict.fromkeys(self._changed))

    def _unseen(self) -> list[Entry]:
        """List the entries not yet checked in this run. One check is enough where plugin code cannot write to them."""
        return [entry for entry in self._entries if (self._run_id, str(entry.path)) not in _found_intact]

    def _start(self, entries: Sequence[Entry]) -> None:
        if self._thread:
            self._thread.join()
        self._up_to_date = True
        self._thread = threading.Thread(target=self._look, args=(entries,), daemon=True)
        self._thread.start()

    def _look(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            if entry.intact():
                _found_intact.add((self._run_id, str(entry.path)))
            else:
                entry.discard()
                self._changed.append(f"the cached {entry.pointer.label}")
