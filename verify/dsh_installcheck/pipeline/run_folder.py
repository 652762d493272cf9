"""The folder that a run fills cell by cell, and seals at the end. A later run continues a killed run's folder."""

import os
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from dsh_installcheck import __version__
from dsh_installcheck.audit.bundle import Audited
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.layout import cell_folder, owner_of
from dsh_installcheck.bundle.record import FORMAT, Index, Result, encode
from dsh_installcheck.bundle.sealing import seal
from dsh_installcheck.catalogue import RULESET, source_digest
from dsh_installcheck.errors import DamagedEvidenceError, InputError
from dsh_installcheck.formats.package import remember
from dsh_installcheck.judge.standing import plugins_told_apart
from dsh_installcheck.judge.verdict import judge_cell
from dsh_installcheck.pipeline.ledger import Ledger
from dsh_installcheck.pipeline.task import Done
from dsh_installcheck.provision.plugins.fetch import PackedPlugin
from dsh_installcheck.provision.plugins.run_outputs import mark_unpacked
from dsh_installcheck.report.statement import statement
from dsh_installcheck.report.summary import summary_markdown
from dsh_installcheck.system.holds import Hold, remove_tree
from dsh_installcheck.system.native import native
from dsh_installcheck.system.signals import uninterrupted

DEFAULT_OUT = Path("evidence", "runs")


@dataclass(frozen=True)
class Contents:
    """What a bundle is to hold."""

    name: str
    cells: list[str]
    plan: str
    # How many cells the whole plan has, and which part of it this is.
    planned: int
    shard: tuple[int, int] | None = None


@dataclass(frozen=True)
class Sealed:
    archive: Path
    folder: Path
    results: list[Result]
    # The cells whose evidence comes from an earlier run.
    reused: set[str] = field(default_factory=set)
    kept: list[str] = field(default_factory=list)


class RunFolder:
    def __init__(self, out: Path, key: str) -> None:
        """Claim a folder in `out`. Runs with the same `key` do the same work, so one can continue another."""
        try:
            claimed, self._hold = _claim(out, f"{layout.UNSEALED}-{key}")
        except OSError as error:
            raise InputError(f"Cannot write to the output folder {out}: {error.strerror}.") from None
        self._out, self.path = out, native.any_length(claimed)
        self.evidence = Evidence(self.path)
        self.results: dict[str, Result] = {}
        self.ledger = Ledger(self.evidence)
        self._resume()

    @property
    def so_far(self) -> Audited:
        """The cells stored so far. The ledger has checked each of their files, so they need no audit."""
        return Audited(self.evidence, self.ledger.digests, list(self.results.values()), {})

    def store(self, done: Done, plugins: Iterable[PackedPlugin], tarballs: Path) -> Result:
        record = done.record
        for package, plugin in ((plugin.contents, plugin) for plugin in plugins if plugin.contents):
            self.ledger.copy(plugin.tarball(tarballs), layout.tarball_path(package.sha256), package.sha256)
            remember(package)
        inside = f"{cell_folder(record.id)}/"
        owners = (inside, *(f"{folder}/" for attempt in record.attempts for folder in attempt.controls.values()))
        record.files = sorted(name.removeprefix(inside) for name in done.files if name.startswith(owners))
        self.ledger.write(done.files | {cell_folder(record.id, layout.RECORD): encode(record)})
        # The cell may replace one that was stored here before.
        self.evidence.journal.cache_clear()
        return self._conclude(judge_cell(self.evidence, record.id))

    def adopt(self, source: Audited, cell_ids: Iterable[str]) -> None:
        """Copy cells, and all that they refer to, from an audited bundle."""
        by_owner: dict[str, list[str]] = {}
        for name in source.digests:
            by_owner.setdefault(owner_of(name), []).append(name)
        judged = {result.id: result for result in source.results}
        for cell_id in cell_ids:
            judgement = (cell_folder(cell_id, layout.VERDICT), cell_folder(cell_id, layout.STATEMENT))
            for owner in (cell_folder(cell_id), *source.evidence.cell(cell_id).shared_paths):
                for name in (name for name in by_owner.pop(owner, ()) if name not in judgement):
                    self.ledger.copy(source.evidence.path(name), name, source.digests[name])
            self._conclude(judged[cell_id])

    def drop_damaged(self) -> list[str]:
        """Remove the files that something else wrote or changed, and return the cells that were lost with them."""
        damaged = self.ledger.remove_changed()
        lost = [id for id in self.results if damaged and (cell_folder(id) in damaged or damaged & self._shared_by(id))]
        self.ledger.remove(damaged)
        self.drop(lost)
        return lost

    def drop(self, cell_ids: Collection[str]) -> None:
        self.ledger.remove({cell_folder(cell_id) for cell_id in cell_ids})
        for cell_id in cell_ids:
            self.results.pop(cell_id, None)

    def seal(self, contents: Contents) -> Sealed:
        cell_ids = contents.cells
        results = [self.results[cell_id] for cell_id in cell_ids]
        used = {owner for cell_id in cell_ids for owner in (cell_folder(cell_id), *self._shared_by(cell_id))}
        self.ledger.remove(
            {owner_of(name) for name in self.ledger.digests if not name.startswith(f"{layout.PLAN}/")} - used
        )
        now = time.gmtime()
        created = time.strftime("%Y-%m-%dT%H:%M:%SZ", now)
        index = Index(FORMAT, __version__, RULESET, created, contents.plan, contents.planned, contents.shard, cell_ids)
        index.listing, index.judge = index.listing_digest(), source_digest()
        self.ledger.write(
            {layout.INDEX: encode(index), layout.SUMMARY: summary_markdown(plugins_told_apart(results)).encode()}
        )
        target = self.path.with_name(f"{contents.name}_{time.strftime('%Y%m%dT%H%M%SZ', now)}-{os.urandom(2).hex()}")
        archive = target.with_name(f"{target.name}.tar.gz")
        seal(self.path, self.ledger.digests, archive)
        with uninterrupted():
            (self.path / layout.PROGRESS).unlink(missing_ok=True)
            native.replace(self.path, target)
        return Sealed(self._out / archive.name, self._out / target.name, results)

    def discard_if_empty(self) -> None:
        """Remove the folder of a run that ended early, unless it holds results that the next run can continue from."""
        if not self.results and self.path.exists() and self._hold.is_on(self.path):
            remove_tree(self.path)

    def _conclude(self, result: Result) -> Result:
        cell_id = result.id
        self.results[cell_id] = result
        judgement = {layout.VERDICT: encode(result), layout.STATEMENT: statement(result)}
        self.ledger.write({cell_folder(cell_id, name): data for name, data in judgement.items() if data})
        self.ledger.log_finished(cell_id)
        return result

    def _resume(self) -> None:
        finished = self.ledger.read_progress()
        for cell_id in finished:
            with suppress(DamagedEvidenceError):
                self.results[cell_id] = self.evidence.recorded(cell_id)
        self.drop_damaged()
        self.drop({*finished} - {id for id, result in self.results.items() if result.verdict != "inconclusive"})
        for folder in self.path.glob(cell_folder("*")):
            if folder.name not in self.results:
                remove_tree(folder)

    def _shared_by(self, cell_id: str) -> set[str]:
        return set(self.evidence.cell(cell_id).shared_paths)


@contextmanager
def new_run_folder(out: Path | None) -> Iterator[RunFolder]:
    """Open a folder for work that is never continued. A failure removes the folder."""
    folder = RunFolder(out or DEFAULT_OUT, os.urandom(6).hex())
    try:
        yield folder
    except BaseException:
        with uninterrupted():
            remove_tree(folder.path)
        raise


def _claim(out: Path, name: str) -> tuple[Path, Hold]:
    out.mkdir(parents=True, exist_ok=True)
    if out == DEFAULT_OUT and not (out / ".gitignore").exists():
        # Keeps runs out of git, and out of the tarball of a plugin that has no `files`.
        (out / ".gitignore").write_text("*\n", "utf-8")
    mark_unpacked(out)
    path = out / name
    while True:
        path.mkdir(exist_ok=True)
        with suppress(BlockingIOError, FileNotFoundError):
            hold = Hold(path, exclusive=True)
            # Another run may have sealed and renamed the folder between the two lines above.
            if hold.is_on(path):
                return path, hold
        path = out / f"{name}-{os.urandom(4).hex()}"
