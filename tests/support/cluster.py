"""A real Dask scheduler and workers on loopback."""

import json
import subprocess
import sys
from contextlib import contextmanager

from tests.support.tool import eventually


@contextmanager
def dask_cluster(folder, environments):
    """Gives the address and the workers, one for each environment."""
    file = folder / "scheduler.json"
    dask = [sys.executable, "-m", "dask"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    processes = [subprocess.Popen([*dask, "scheduler", *local, "--port", "0", "--scheduler-file", file], **quiet)]
    try:
        eventually(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        worker = [*dask, "worker", address, *local, "--nthreads", "1", "--no-nanny", "--local-directory", folder]
        processes += [subprocess.Popen(worker, env=env, **quiet) for env in environments]
        from distributed import Client

        with Client(address, set_as_default=False) as client:
            eventually(lambda: len(client.nthreads()) == len(environments), seconds=120)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()
