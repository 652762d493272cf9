"""Notice which files of a plugin have changed.

The files are polled. A system's own notifications would also cover node_modules, where they can run out, and do not
arrive at all on shared folders of a virtual machine.
"""

import os
import re
import stat
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from dsh_installcheck.formats.digests import file_digest
from dsh_installcheck.provision.plugins.run_outputs import is_run_output

POLL_SECONDS = 0.02
# These are dependencies, the files of tools, and the drafts and backups of editors.
UNWATCHED = re.compile(
    r"node_modules|__pycache__|4913|[.#].*|.*(~|\.(sw.|tmp|log|tsbuildinfo)|___jb_\w+___)", re.DOTALL
)
# These dot-files decide what is packed or built.
WATCHED = re.compile(r"\.(npmignore|gitignore|npmrc|(babel|swc)rc)")


class Saves:
    def __init__(self, paths: Collection[Path], leaving_out: Collection[Path]) -> None:
        self._paths, self._left_out = list(map(os.fspath, paths)), set(map(os.fspath, leaving_out))
        self._stamps, self._digests = dict[str, object](), dict[str, str]()
        self._seconds = 0.0
        self._look()

    def pause(self) -> float:
        """How long to wait between two looks, so that a large folder takes a tenth of a core at most."""
        return max(POLL_SECONDS, 10 * self._seconds)

    def changed(self) -> set[Path]:
        """Return the files with new contents, once the writing has stopped. An editor saves in several steps."""
        before = dict(self._digests)
        while self._look():
            time.sleep(self.pause())
        return {Path(name) for name, _ in before.items() ^ self._digests.items()}

    def _look(self) -> bool:
        started = time.monotonic()
        stamps = dict(stamp for path in self._paths for stamp in self._stamps_of(path))
        self._seconds, differing = (
            time.monotonic() - started,
            {name for name, _ in stamps.items() ^ self._stamps.items()},
        )
        for name in differing:
            self._digests.pop(name, None)
            with suppress(OSError):
                self._digests[name] = file_digest(Path(name))
        self._stamps = stamps
        return bool(differing)

    def _stamps_of(self, path: str) -> Iterator[tuple[str, object]]:
        with suppress(OSError):
            if stat.S_ISREG((status := os.stat(path)).st_mode):  # noqa: PTH116 - pathlib would double the time of a look
                yield path, (status.st_mtime_ns, status.st_size, status.st_ino)
                return
            for entry in list(os.scandir(path)):
                is_watched = WATCHED.fullmatch(entry.name) or not (
                    UNWATCHED.fullmatch(entry.name) or is_run_output(entry.name)
                )
                if is_watched and entry.path not in self._left_out and not (entry.is_symlink() and entry.is_dir()):
                    yield from self._stamps_of(entry.path)
