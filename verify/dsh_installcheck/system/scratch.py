"""Temporary folders that are removed on exit. After a kill the watchdog removes them, or else the next run."""

import hashlib
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dsh_installcheck.system.holds import Hold, remove_tree, remove_unless_held
from dsh_installcheck.system.signals import follow_main_thread, uninterrupted
from dsh_installcheck.system.watchdog import watchdog

PREFIX = "dsh-installcheck-tmp-"
DISPOSABLE, KEPT = ".disposable", ".kept"
UNMARKED_SECONDS = 60
TURN_SECONDS, POLL_SECONDS = 60, 0.1


@contextmanager
def scratch_folder(*, name: str = "", keep: bool = False, removed_later: bool = False) -> Iterator[Path]:
    """Yield a new folder. With `removed_later`, a thread removes it, and Python waits for that before it exits.

    The same `name` gives the same path, unless another user has that folder, or another run has it for too long.
    """
    folder, deadline = None, time.monotonic() + TURN_SECONDS
    try:
        while True:
            with uninterrupted():
                if folder := _make(name, deadline):
                    hold = Hold(folder)
                    (folder / (KEPT if keep else DISPOSABLE)).touch()
                    if not keep:
                        watchdog().watch(folder)
                    break
            follow_main_thread()
            time.sleep(POLL_SECONDS)
        yield folder
        if name:
            # Otherwise a sweep could begin now, and go on in the folder of the run that comes next.
            (folder / DISPOSABLE).unlink(missing_ok=True)
        hold.release()
    finally:
        with uninterrupted():
            if folder and not keep and removed_later:
                threading.Thread(target=_remove, args=[folder], daemon=False).start()
            elif folder and not keep:
                _remove(folder)


def _make(name: str, deadline: float) -> Path | None:
    """Make a folder, or return None if the one of that name is worth waiting for."""
    if name:
        folder = Path(tempfile.gettempdir(), PREFIX + hashlib.sha256(ascii(name).encode()).hexdigest()[:8])
        with suppress(FileExistsError):
            folder.mkdir(0o700)
            return folder.resolve()
        is_foreign = False
        with suppress(FileNotFoundError):
            is_foreign = not _is_own(folder)
        if not is_foreign and time.monotonic() < deadline:
            return None
    return Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()


def _is_own(folder: Path) -> bool:
    owner = folder.lstat().st_uid
    return not folder.is_symlink() and (not hasattr(os, "getuid") or owner == os.getuid())


def _remove(folder: Path) -> None:
    remove_tree(folder)
    watchdog().forget(folder)


def is_scratch(folder: Path) -> bool:
    return any(part.startswith(PREFIX) for part in folder.parts)


def scratch_folders_of(*paths: Path) -> set[Path]:
    """Return the temporary folders of this tool that hold any of the paths."""
    return {place for path in paths for place in (path, *path.parents) if place.name.startswith(PREFIX)}


def sweep_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):
            if not _is_own(folder):
                continue
            # A folder without a mark is being made just now, or was killed before it got one.
            stale = not (folder / KEPT).exists() and time.time() - folder.stat().st_mtime > UNMARKED_SECONDS
            if stale or (folder / DISPOSABLE).exists():
                remove_unless_held(folder)
