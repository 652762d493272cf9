"""Temporary folders that are removed on exit. After a kill the watchdog removes them, or else the next run."""

import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dsh_installcheck.system.holds import Hold, remove_tree, remove_unless_held
from dsh_installcheck.system.signals import uninterrupted
from dsh_installcheck.system.watchdog import watchdog

PREFIX = "dsh-installcheck-tmp-"
DISPOSABLE, KEPT = ".disposable", ".kept"
UNMARKED_SECONDS = 60


@contextmanager
def scratch_folder(*, keep: bool = False, removed_later: bool = False) -> Iterator[Path]:
    """Yield a new folder. With `removed_later`, a thread removes it, and Python waits for that before it exits."""
    folder = None
    try:
        with uninterrupted():
            folder = Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()
            hold = Hold(folder)
            (folder / (KEPT if keep else DISPOSABLE)).touch()
            if not keep:
                watchdog().watch(folder)
        yield folder
        hold.release()
    finally:
        with uninterrupted():
            if folder and not keep and removed_later:
                threading.Thread(target=_remove, args=[folder], daemon=False).start()
            elif folder and not keep:
                _remove(folder)


def _remove(folder: Path) -> None:
    remove_tree(folder)
    watchdog().forget(folder)


def is_scratch(folder: Path) -> bool:
    return any(part.startswith(PREFIX) for part in folder.parts)


def sweep_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):
            status = folder.lstat()
            if folder.is_symlink() or (hasattr(os, "getuid") and status.st_uid != os.getuid()):
                continue
            # A folder without a mark is being made just now, or was killed before it got one.
            stale = not (folder / KEPT).exists() and time.time() - status.st_mtime > UNMARKED_SECONDS
            if stale or (folder / DISPOSABLE).exists():
                remove_unless_held(folder)
