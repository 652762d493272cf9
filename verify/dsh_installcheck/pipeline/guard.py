"""Notice when the cache entries that a cell used have changed, and take them out of service."""

import threading
from collections.abc import Sequence

from dsh_installcheck.provision.store import Entry

_found_intact: set[tuple[str, str]] = set()


class Guard:
    def __init__(self, run_id: str) -> None:
        self._run_id = run_id
        self._changed: list[str] = []
        self._thread: threading.Thread | None = None

    def look_meanwhile(self, entries: Sequence[Entry]) -> None:
        """Enough for a cell that runs no plugin code, and once a run."""
        unseen = [entry for entry in entries if (self._run_id, str(entry.path)) not in _found_intact]
        self._thread = threading.Thread(target=self.look, args=(unseen,), daemon=True)
        self._thread.start()

    def look(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            if entry.intact():
                _found_intact.add((self._run_id, str(entry.path)))
            else:
                entry.discard()
                self._changed.append(f"the cached {entry.pointer.label}")

    def changed(self) -> list[str]:
        if self._thread:
            self._thread.join()
        return self._changed
