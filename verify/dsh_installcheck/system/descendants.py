"""On Linux and macOS: every process that a command started, even one that has left its session."""

import os
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dsh_installcheck.system.linux import adopt_orphans
from dsh_installcheck.system.watchdog import Watched, watchdog

if TYPE_CHECKING:
    import psutil

assert sys.platform != "win32"

MARK = "DSH_INSTALLCHECK_COMMAND"
_roots: set[int] = set()
_roots_lock = threading.Lock()


class Descendants:
    """Tracks a command's processes. Where orphans cannot be adopted, a variable, session or folder identifies them."""

    def __init__(self, own_folder: Path | None) -> None:
        """`own_folder` is a folder in which only this command works."""
        self._adopts, self._mark, self._own_folder = adopt_orphans(), os.urandom(8).hex(), own_folder
        self._root = 0
        self._watched: set[Watched] = set()

    def options(self, env: Mapping[str, str]) -> dict[str, Any]:
        """Return the keyword arguments for `subprocess.Popen`."""
        return {"env": {**env, MARK: self._mark}, "start_new_session": True}

    def start(self, spawn: Callable[[], int]) -> int:
        with _roots_lock:
            _roots.add(watchdog().process.pid)
            # The tool can be killed when the command has started and its id is not yet known.
            self.watch(f"{MARK}={self._mark}")
            self._root = spawn()
            _roots.add(self._root)
        self.watch(self._root)
        return self._root

    def watch(self, process: Watched) -> None:
        self._watched.add(process)
        watchdog().watch(process)

    def strays(self, born: float) -> "list[psutil.Process]":
        """List the command's processes that are no longer among its children or their descendants."""
        import psutil

        with _roots_lock:
            others = psutil.Process().children() if self._adopts else psutil.process_iter()
            candidates = [process for process in others if process.pid not in _roots]
            # This tool's own workers share its session, and a sandbox keeps that of the command that started it.
            other_sessions = {os.getsid(0), *_roots} - {self._root}
        found = []
        for process in candidates:
            with suppress(psutil.Error, OSError):
                foreign = process.create_time() >= born and os.getsid(process.pid) not in other_sessions
                found += [process] if foreign and (self._adopts or self._is_ours(process)) else []
        return found

    def _is_ours(self, process: "psutil.Process") -> bool:
        if os.getsid(process.pid) == self._root or process.environ().get(MARK) == self._mark:
            return True
        inside = self._own_folder is not None and Path(process.cwd()).is_relative_to(self._own_folder)
        return inside and process.terminal() is None

    def close(self) -> None:
        for process in self._watched:
            watchdog().forget(process)
        _roots.discard(self._root)
