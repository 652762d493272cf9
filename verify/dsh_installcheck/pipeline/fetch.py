"""The plugins of a run, each packed or fetched once, shortly before its first cell is due."""

import tempfile
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from dsh_installcheck.bundle.record import Problem
from dsh_installcheck.bundle.recorder import Files
from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.pipeline.private_values import refuse_packed_values
from dsh_installcheck.plan.model import Cell, Plan
from dsh_installcheck.provision.plugins.fetch import PackedPlugin, describe, fetch_plugin
from dsh_installcheck.provision.plugins.spec import PluginRef, entry_problem
from dsh_installcheck.provision.provisioner import FETCHES_AT_ONCE, Provisioner
from dsh_installcheck.system.scratch import scratch_folder


@dataclass(frozen=True)
class Fetched:
    # The plugin has no digest if there was a problem.
    plugin: PackedPlugin
    problem: Problem | None
    journal: Files


class Fetcher:
    """Fetches plugins on background threads, and puts each tarball in `folder` as SHA256.tgz."""

    def __init__(
        self, provisioner: Provisioner, folder: Path, plan: Plan, cells: Sequence[Cell], *, fleet: bool, jobs: int
    ) -> None:
        self.folder = folder
        self._provisioner, self._scenario, self._fleet = provisioner, plan.scenario, fleet
        self._companions = plan.companions
        self._neighbours = plan.neighbours
        self._fetched: dict[str, Future[Fetched]] = {}
        self._cells_waiting = Counter(ref.source for ref in (*(cell.plugin for cell in cells), *self._companions))
        # Two entries can be the same bytes, and so the same file.
        self._entries_by_digest: Counter[str] = Counter()
        self._files_lock = threading.Lock()
        # Packing can run a build, which would slow the cells down, and two folders can share a workspace.
        self._packer, downloader = ThreadPoolExecutor(1), ThreadPoolExecutor(FETCHES_AT_ONCE)
        self._threads = {"registry": downloader, "url": downloader, "git": ThreadPoolExecutor(jobs)}

    def plugins_of(self, cell: Cell) -> list[PluginRef]:
        return [cell.plugin, *self._companions]

    def request(self, ref: PluginRef) -> Future[Fetched]:
        """Have the plugin fetched on another thread."""
        if ref.source not in self._fetched:
            self._fetched[ref.source] = self._threads.get(ref.kind, self._packer).submit(self._fetch, ref)
        return self._fetched[ref.source]

    def release(self, cell: Cell) -> None:
        """Delete a tarball once its last cell is stored. A folder's tarball stays, since packing again may differ."""
        source = cell.plugin.source
        self._cells_waiting[source] -= 1
        if cell.plugin.kind != "folder" and self._cells_waiting[source] <= 0 and source in self._fetched:
            plugin = self._fetched.pop(source).result().plugin
            with self._files_lock:
                self._entries_by_digest[plugin.record.sha256] -= 1
                if self._entries_by_digest[plugin.record.sha256] == 0:
                    plugin.tarball(self.folder).unlink(missing_ok=True)

    def close(self) -> None:
        for wait in (False, True):
            for threads in {self._packer, *self._threads.values()}:
                threads.shutdown(wait, cancel_futures=True)

    def _fetch(self, ref: PluginRef) -> Fetched:
        provisioner = self._provisioner.with_own_journal(quiet=self._fleet)
        plugin, problem = PackedPlugin(describe(ref)), None
        try:
            plugin = self._fetch_into_folder(provisioner, ref)
        except Exception as error:
            if not (self._fleet or isinstance(error, UnavailableError)):
                raise
            problem = entry_problem(error)
        redact = provisioner.recorder.redact
        plugin.record.spec = redact.text(plugin.record.spec)
        if problem:
            problem.message = redact.text(problem.message)
            plugin.record.name = redact.text(plugin.record.name)
        return Fetched(plugin, problem, provisioner.recorder.files())

    def _fetch_into_folder(self, provisioner: Provisioner, ref: PluginRef) -> PackedPlugin:
        scenario = self._scenario
        if ref in self._neighbours:
            # A scenario's build commands are its own plugin's.
            scenario = structs.replace(scenario, build=bool(scenario.build))
        with tempfile.TemporaryDirectory(dir=self.folder) as arrivals:
            plugin = fetch_plugin(provisioner, ref, Path(arrivals), scenario)
            if ref.kind == "folder":
                refuse_packed_values(plugin, plugin.tarball(Path(arrivals)), scenario)
            with self._files_lock:
                plugin.tarball(Path(arrivals)).replace(plugin.tarball(self.folder))
                self._entries_by_digest[plugin.record.sha256] += 1
        return plugin


@contextmanager
def open_fetcher(
    provisioner: Provisioner, plan: Plan, cells: Sequence[Cell], *, fleet: bool, jobs: int = 1
) -> Iterator[Fetcher]:
    """Open a Fetcher on a temporary folder. In a fleet, a failed fetch is only that plugin's problem."""
    with (
        scratch_folder() as folder,
        closing(Fetcher(provisioner, folder, plan, cells, fleet=fleet, jobs=jobs)) as fetcher,
    ):
        yield fetcher
