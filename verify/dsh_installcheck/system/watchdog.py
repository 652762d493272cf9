"""Start watchdog_process.py, and tell it what to end or remove if this tool is killed."""

import atexit
import functools
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

SCRIPT = Path(__file__).with_name("watchdog_process.py")
# A process id, a folder, or `NAME=VALUE`, which stands for each process that has this variable.
Watched = int | os.PathLike[str] | str


class Watchdog:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-c", "import runpy, sys; runpy.run_path(sys.argv[1], run_name='__main__')", SCRIPT],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=Path(os.sep).resolve(),
            bufsize=0,
            start_new_session=True,
        )
        atexit.register(self.process.communicate)

    def watch(self, thing: Watched) -> None:
        self._send("+", thing)

    def forget(self, thing: Watched) -> None:
        self._send("-", thing)

    def _send(self, sign: str, thing: Watched) -> None:
        assert self.process.stdin
        line = f"{sign}{thing}\n" if isinstance(thing, int | str) else f"{sign}x{os.fsencode(thing).hex()}\n"
        with suppress(BrokenPipeError):
            self.process.stdin.write(line.encode())


@functools.cache
def watchdog() -> Watchdog:
    return Watchdog()
