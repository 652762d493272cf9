"""Cells on a Dask cluster, whose workers share no disk with this process."""

import logging
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace

from dsh_installcheck import __version__
from dsh_installcheck.bundle.recorder import Files, write_files
from dsh_installcheck.errors import ClusterLostError, InputError, InstallcheckError
from dsh_installcheck.pipeline.task import Done, Task
from dsh_installcheck.pipeline.worker import perform
from dsh_installcheck.provision.cache.store import default_cache
from dsh_installcheck.provision.provisioner import FETCHES_AT_ONCE
from dsh_installcheck.system.scratch import scratch_folder, sweep_abandoned

CONNECT_SECONDS = 30
# Leaked processes are traced per process, so a worker with several threads still runs one cell at a time.
_one_cell_at_a_time = threading.Lock()


class DaskCluster:
    lookahead = FETCHES_AT_ONCE

    def __init__(self, address: str, say: Callable[[str], None]) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: install this tool's `dask` extra.") from None
        # Dask logs a traceback for each connection that it loses. The error that follows says it in one sentence.
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InstallcheckError(f"Cannot reach the Dask scheduler: {error}") from None
        self._executor = self._client.get_executor(pure=False)
        if not self._worker_count():
            say("The Dask scheduler has no worker yet. The cells wait for one.")
        # Dask runs a lost worker's task again without telling the client, so each start is announced.
        self._topic = f"dsh-installcheck-{uuid.uuid4().hex}"
        self._starts: Counter[str] = Counter()
        self._client.subscribe_topic(self._topic, lambda event: self._starts.update([event[1]]))

    @property
    def width(self) -> int:
        return 2 * max(1, self._worker_count())

    def submit(self, task: Task) -> Future[Done]:
        paths = {plugin.tarball(task.tarballs) for plugin in task.plugins if plugin.record.sha256}
        tarballs = {path.name: path.read_bytes() for path in paths}
        self._starts.pop(task.record.id, None)
        with self._connection():
            future: Future[Done] = self._executor.submit(_perform_remotely, task, tarballs, self._topic, __version__)
        return future

    def restarts(self, cell_id: str) -> int:
        return max(0, self._starts.pop(cell_id, 0) - 1)

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        self._client.close()

    def _worker_count(self) -> int:
        with self._connection():
            return len(self._client.nthreads())

    @contextmanager
    def _connection(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError) or self._client.status != "running":
                raise ClusterLostError from None
            raise


def _perform_remotely(task: Task, tarballs: Files, topic: str, version: str) -> Done:
    from distributed import get_worker

    if version != __version__:
        raise InstallcheckError(f"A worker has dsh-installcheck {__version__}, and the client has {version}.")
    with _one_cell_at_a_time:
        get_worker().log_event(topic, task.record.id)
        sweep_abandoned()
        with scratch_folder() as folder:
            write_files(folder, tarballs)
            cache = default_cache() if task.cache else None
            return perform(replace(task, tarballs=folder, cache=cache))
