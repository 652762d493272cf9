"""The plugins of a run, each packed or fetched once, shortly before its first cell is due."""

import tempfile
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.evidence.record import Problem
from dsh_installcheck.evidence.recorder import Files
from dsh_installcheck.plan.model import Cell, Plan
from dsh_installcheck.provision.plugin import Staged, describe, stage
from dsh_installcheck.provision.plugin_spec import FETCHED_KINDS, PluginRef, entry_problem
from dsh_installcheck.provision.supply import FETCHES_AT_ONCE, Supply
from dsh_installcheck.system.scratch import scratch_folder


@dataclass(frozen=True)
class Shelved:
    # Without a digest if there was a problem.
    staged: Staged
    problem: Problem | None
    journal: Files


class Shelf:
    def __init__(self, supply: Supply, folder: Path, plan: Plan, cells: Sequence[Cell], *, fleet: bool) -> None:
        self.folder = folder
        self._supply, self._isolate, self._fleet = supply, plan.scenario.isolate, fleet
        self._shelved: dict[str, Future[Shelved]] = {}
        self._users = Counter(
            ref.source for ref in (*(cell.plugin for cell in cells), *plan.neighbours, plan.previous) if ref
        )
        # Two entries can be the same bytes, and so the same file.
        self._entries_by_digest: Counter[str] = Counter()
        self._files_lock = threading.Lock()
        # Packing can run a build, which would slow the cells down, and two folders can share a workspace.
        self._downloader, self._packer = ThreadPoolExecutor(FETCHES_AT_ONCE), ThreadPoolExecutor(1)

    def request(self, ref: PluginRef) -> Future[Shelved]:
        """Have the plugin staged on another thread."""
        if ref.source not in self._shelved:
            threads = self._downloader if ref.kind == "registry" else self._packer
            self._shelved[ref.source] = threads.submit(self._stage, ref)
        return self._shelved[ref.source]

    def take(self, ref: PluginRef) -> Shelved:
        return self.request(ref).result()

    def release(self, cell: Cell) -> None:
        """A fleet's downloads are not kept twice, here and in the bundle."""
        source = cell.plugin.source
        self._users[source] -= 1
        if cell.plugin.kind in FETCHED_KINDS and self._users[source] <= 0 and source in self._shelved:
            staged = self._shelved.pop(source).result().staged
            with self._files_lock:
                self._entries_by_digest[staged.record.sha256] -= 1
                if self._entries_by_digest[staged.record.sha256] == 0:
                    staged.tarball(self.folder).unlink(missing_ok=True)

    def close(self) -> None:
        for wait in (False, True):
            for threads in (self._downloader, self._packer):
                threads.shutdown(wait, cancel_futures=True)

    def _stage(self, ref: PluginRef) -> Shelved:
        supply = self._supply.with_own_journal(quiet=self._fleet)
        staged, problem = Staged(describe(ref)), None
        try:
            staged = self._shelve(supply, ref)
        except Exception as error:
            if not (self._fleet or isinstance(error, UnavailableError)):
                raise
            problem = entry_problem(error)
        redact = supply.recorder.redact
        staged.record.spec = redact.text(staged.record.spec)
        if problem:
            problem.message = redact.text(problem.message)
            staged.record.name = redact.text(staged.record.name)
        return Shelved(staged, problem, supply.recorder.files())

    def _shelve(self, supply: Supply, ref: PluginRef) -> Staged:
        with tempfile.TemporaryDirectory(dir=self.folder) as arrivals:
            staged = stage(supply, ref, Path(arrivals), isolate=self._isolate)
            with self._files_lock:
                staged.tarball(Path(arrivals)).replace(staged.tarball(self.folder))
                self._entries_by_digest[staged.record.sha256] += 1
        return staged


@contextmanager
def open_shelf(supply: Supply, plan: Plan, cells: Sequence[Cell], *, fleet: bool) -> Iterator[Shelf]:
    """In a fleet, an entry that cannot be staged becomes that entry's problem."""
    with scratch_folder() as folder:
        shelf = Shelf(supply, folder, plan, cells, fleet=fleet)
        try:
            yield shelf
        finally:
            shelf.close()
