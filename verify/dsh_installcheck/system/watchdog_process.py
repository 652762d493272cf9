"""A small process that ends this tool's commands, and removes its temporary folders, if the tool itself is killed.

It reads `+NAME` and `-NAME` lines from a pipe, where a name is a process id or a folder's path in hexadecimal after an
`x`. The pipe closes when the tool dies, and what is still listed is ended or removed.
"""

import os
import sys
import time
from contextlib import suppress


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
