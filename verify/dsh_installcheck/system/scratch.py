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
TURN_SECONDS = 60


@contextmanager
def scratch_folder(*, name: str = "", keep: bool = False, removed_later: bool = False) -> Iterator[Path]:
    """Yield a new folder. With `removed_later`, a thread removes it, and Python waits for that before it exits.

    The same `name` gives the same path, unless another user has that folder, or another run has it for too long.
    """
    folder, wanted = None, _wait_for_turn(name) if name else None
    try:
        with uninterrupted():
            folder = _make(wanted)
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


def _wait_for_turn(name: str) -> Path:
    folder = Path(tempfile.gettempdir(), PREFIX + hashlib.sha256(ascii(name).encode()).hexdigest()[:8])
    deadline = time.monotonic() + TURN_SECONDS
    with suppress(FileNotFoundError):
        while _is_own(folder) and time.monotonic() < deadline:
            follow_main_thread()
            time.sleep(0.1)
    return folder


def _make(wanted: Path | None) -> Path:
    if wanted:
        with suppress(FileExistsError):
            wanted.mkdir(0o700)
            return wanted.resolve()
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
