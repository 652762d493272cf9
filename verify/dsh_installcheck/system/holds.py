"""Marks on folders in use. The kernel drops a mark when its process dies, however it dies."""

import os
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path


class Hold:
    """Marks a folder as in use until released. Raises BlockingIOError if that clashes with another hold."""

    def __init__(self, folder: Path, *, exclusive: bool = False) -> None:
        self._descriptor: int | None = None
        if sys.platform != "win32":
            import fcntl

            self._descriptor = os.open(folder, os.O_RDONLY)
            fcntl.flock(self._descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)

    def is_on(self, folder: Path) -> bool:
        return self._descriptor is None or os.path.samestat(os.fstat(self._descriptor), folder.stat())

    def release(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    __del__ = release


def remove_unless_held(folder: Path) -> bool:
    """Say whether the folder is gone."""
    try:
        hold = Hold(folder, exclusive=True)
    except OSError:
        return not folder.exists()
    remove_tree(folder)
    hold.release()
    return not folder.exists()


def remove_tree(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not folder.is_symlink():
        # A plugin can leave folders without write permission behind.
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                with suppress(OSError):
                    if not path.is_symlink():
                        path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)
