"""Measure how much of the machine one command has taken."""

import os
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_installcheck.system.limits import GB, MOST_PROCESSES, Limits
from dsh_installcheck.system.native import native

if TYPE_CHECKING:
    import psutil


class Meter:
    """Measures one command against the limits. It is asked several times a second, so cheap estimates come first."""

    def __init__(self, folders: Collection[Path]) -> None:
        """`folders` are the temporary folders in which the command writes."""
        self._limits, self._folders, self._began = Limits.chosen(), folders, time.time()
        self._count_when_free = self._free() - self._limits.disk

    def excess(self, processes: "Collection[psutil.Process]", resident: int, in_tmpfs: int) -> str:
        """Name the limit that the command has passed, if any. `resident` is the sum of the processes' resident sets."""
        limits = self._limits
        if len(processes) > MOST_PROCESSES:
            return f"more than {MOST_PROCESSES} processes"
        if resident + in_tmpfs > limits.memory and sum(map(_share_of_memory, processes)) + in_tmpfs > limits.memory:
            return f"more than {limits.memory / GB:.3g} GB of memory"
        if (free := self._free()) < self._count_when_free:
            # Others write to the same disk, so only a count of the command's own files can blame it.
            written = sum(size for folder in self._folders for size in self._new_files(folder))
            self._count_when_free = free - (limits.disk - written)
            if written > limits.disk:
                return f"more than {limits.disk / GB:.3g} GB of disk space"
        return ""

    def _free(self) -> int:
        with suppress(OSError):
            return min((shutil.disk_usage(folder).free for folder in self._folders), default=0)
        return 0

    def _new_files(self, top: Path) -> Iterator[int]:
        waiting, seen = [os.fspath(top)], set[int]()
        while waiting:
            with suppress(OSError), os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    status = entry.stat(follow_symlinks=False)
                    if entry.is_dir() and not native.is_link(entry):
                        waiting.append(entry.path)
                    # pnpm links each file of its store into node_modules. The kernel's clock for files is coarse.
                    elif max(status.st_mtime, status.st_ctime) > self._began - 1 and entry.inode() not in seen:
                        seen.add(entry.inode())
                        # A sparse file takes less than its size. Windows does not tell how much.
                        blocks = getattr(status, "st_blocks", None)
                        yield status.st_size if blocks is None else blocks * 512


def _share_of_memory(process: "psutil.Process") -> int:
    """Count shared pages once. Each of Chromium's processes has the whole program in its resident set."""
    import psutil

    with suppress(psutil.Error):
        with suppress(psutil.AccessDenied):
            memory = process.memory_full_info()
            return int(getattr(memory, "pss", memory.uss) + getattr(memory, "swap", 0))
        return int(process.memory_info().rss)
    return 0
