"""A small process that ends this tool's commands, and removes its temporary folders, if the tool itself is killed.

It reads `+NAME` and `-NAME` lines from a pipe, where a name is a process id, the variable that marks one command's
processes with its value, or a folder's path in hexadecimal after an `x`. The pipe closes when the tool dies, and what
is still listed is ended or removed.
"""

import os
import sys
import time
from contextlib import suppress

# A process can start another one just before it is stopped.
ROUNDS = 5


def _serve() -> None:
    listed_at: dict[str, float] = {}
    for line in sys.stdin:
        if line.startswith("+"):
            listed_at[line[1:].strip()] = time.time()
        else:
            listed_at.pop(line[1:].strip(), None)
    if not listed_at:
        return
    for _ in range(ROUNDS):
        if not _end(listed_at):
            break
    from pathlib import Path

    # This file runs as a script, so its package may not be on the search path.
    sys.path.insert(0, os.fspath(Path(__file__).parents[2]))
    from dsh_installcheck.system.holds import remove_tree

    for name in (name for name in listed_at if name.startswith("x")):
        remove_tree(Path(os.fsdecode(bytes.fromhex(name[1:]))))


def _end(listed_at: dict[str, float]) -> bool:
    """Kill the listed processes and their descendants, and say whether there were any."""
    import psutil

    doomed = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.status() == psutil.STATUS_ZOMBIE:
                continue
            # A process born after the id was listed has only inherited the number.
            is_listed = process.create_time() <= listed_at.get(str(process.pid), 0) + 1
            if is_listed or any(f"{name}={value}" in listed_at for name, value in process.environ().items()):
                process.suspend()
                doomed += [process, *process.children(recursive=True)]
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(doomed, timeout=1)
    return bool(doomed)


if __name__ == "__main__":
    _serve()
