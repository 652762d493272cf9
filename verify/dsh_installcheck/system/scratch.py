"""Temporary folders that are removed on exit. After a kill the watchdog removes them, or else the next run."""

import os
import tempfile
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
def scratch_folder(*, keep: bool = False) -> Iterator[Path]:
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
        if folder and not keep:
            with uninterrupted():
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
