"""A small process that ends this tool's commands, and removes its temporary folders, if the tool itself is killed.

It reads `+NAME` and `-NAME` lines from a pipe, where a name is a process id or a folder's path in hexadecimal after an
`x`. The pipe closes when the tool dies, and what is still listed is ended or removed.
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

    def watch(self, thing: int | os.PathLike[str]) -> None:
        self._send("+", thing)

    def forget(self, thing: int | os.PathLike[str]) -> None:
        self._send("-", thing)

    def _send(self, sign: str, thing: int | os.PathLike[str]) -> None:
        assert self.process.stdin
        line = f"{sign}{thing}\n" if isinstance(thing, int) else f"{sign}x{os.fsencode(thing).hex()}\n"
        with suppress(BrokenPipeError):
            self.process.stdin.write(line.encode())


@functools.cache
def watchdog() -> Watchdog:
    return Watchdog()


def _serve() -> None:
    listed_at: dict[str, float] = {}
    for line in sys.stdin:
        if line.startswith("+"):
            listed_at[line[1:].strip()] = time.time()
        else:
            listed_at.pop(line[1:].strip(), None)
    if not listed_at:
        return
    _end({int(name): moment for name, moment in listed_at.items() if name.isdigit()})
    from pathlib import Path

    # This file runs as a script, so its package may not be on the search path.
    sys.path.insert(0, os.fspath(Path(__file__).parents[2]))
    from dsh_installcheck.system.holds import remove_tree

    for name in (name for name in listed_at if not name.isdigit()):
        remove_tree(Path(os.fsdecode(bytes.fromhex(name[1:]))))


def _end(listed_at: dict[int, float]) -> None:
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
    psutil.wait_procs(doomed, timeout=1)


if __name__ == "__main__":
    _serve()
