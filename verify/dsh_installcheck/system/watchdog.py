"""A small process that ends this tool's commands if the tool itself is killed.

It reads `+PID` and `-PID` lines from a pipe. The pipe closes when the tool dies, and what is still listed is ended.
"""

import atexit
import functools
import os
import sys
import time
from contextlib import suppress


class Watchdog:
    def __init__(self) -> None:
        import subprocess

        self.process = subprocess.Popen(
            [sys.executable, "-c", "import runpy, sys; runpy.run_path(sys.argv[1], run_name='__main__')", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=os.path.abspath(os.sep),  # noqa: PTH100 - pathlib would slow the watchdog's own start
            bufsize=0,
            start_new_session=True,
        )
        atexit.register(self.process.communicate)

    def watch(self, pid: int) -> None:
        self._send(f"+{pid}\n")

    def forget(self, pid: int) -> None:
        self._send(f"-{pid}\n")

    def _send(self, line: str) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):
            self.process.stdin.write(line.encode())


@functools.cache
def watchdog() -> Watchdog:
    return Watchdog()


def _serve() -> None:
    listed_at: dict[int, float] = {}
    for line in sys.stdin:
        if line.startswith("+"):
            listed_at[int(line[1:])] = time.time()
        else:
            listed_at.pop(int(line[1:]), None)
    if not listed_at:
        return
    import psutil

    doomed = []
    for pid, moment in listed_at.items():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            # A process born after the id was listed has only inherited the number.
            if process.create_time() <= moment + 1:
                process.suspend()
                doomed += [process, *process.children(recursive=True)]
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    _serve()
