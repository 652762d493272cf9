"""The folder that a run fills cell by cell, and seals at the end. A killed run's folder is taken up again."""

import os
import shutil
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from dsh_installcheck import __version__
from dsh_installcheck.errors import DamagedEvidenceError, InputError
from dsh_installcheck.evidence.bundle import PROGRESS, seal
from dsh_installcheck.evidence.folder import INDEX, Evidence
from dsh_installcheck.evidence.record import FORMAT, Index, Result, encode, tarball_path
from dsh_installcheck.evidence.recorder import Files, write_files
from dsh_installcheck.formats.digests import bytes_digest, file_digest
from dsh_installcheck.judge.audit import Audited
from dsh_installcheck.judge.catalogue import RULESET
from dsh_installcheck.judge.statement import STATEMENT, statement
from dsh_installcheck.judge.verdict import judge_cell
from dsh_installcheck.pipeline.task import Done
from dsh_installcheck.report.markdown import summary_markdown
from dsh_installcheck.system.holds import Hold, remove_tree
from dsh_installcheck.system.signals import uninterrupted

DEFAULT_OUT = Path("evidence", "runs")
TOP_LEVEL = {PROGRESS, "cells", "controls", "hosts", "plugins", "plan"}
VERDICT = "verdict.json"


@dataclass(frozen=True)
class Sealed:
    archive: Path
    folder: Path
    results: list[Result]
    # The cells whose evidence comes from an earlier run.
    reused: set[str] = field(default_factory=set)
    kept: list[str] = field(default_factory=list)


class _Stored(msgspec.Struct):
    """A line of progress.jsonl: a finished cell, and the files that were written since the line before."""

    id: str
    digests: dict[str, str]


class RunFolder:
    def __init__(self, out: Path, key: str) -> None:
        """Runs with the same `key` do the same work."""
        try:
            self.path, self._hold = _claim(out, f"incomplete-{key}")
        except OSError as error:
            raise InputError(f"Cannot write to the output folder {out}: {error.strerror}.") from None
        self.evidence = Evidence(self.path)
        self.results: dict[str, Result] = {}
        self._digests: dict[str, str] = {}
        self._unlogged: dict[str, str] = {}
        self._resume()

    def write(self, files: Files) -> None:
        fresh = {
            name: data
            for name, data in files.items()
            if name not in self._digests or name.startswith(("cells/", "plan/"))
        }
        write_files(self.path, fresh)
        self._note({name: bytes_digest(data) for name, data in fresh.items()})

    def store(self, done: Done, shelf: Path) -> Result:
        record = done.record
        for plugin in record.plugins:
            if plugin.sha256:
                self._copy(shelf / f"{plugin.sha256}.tgz", tarball_path(plugin.sha256), plugin.sha256)
        self.write(done.files | {f"cells/{record.id}/cell.json": encode(record)})
        return self._conclude(judge_cell(self.evidence, record.id))

    def adopt(self, source: Audited, cell_ids: Iterable[str]) -> None:
        """Copy cells, and all that they refer to, from an audited bundle."""
        by_owner: dict[str, list[str]] = {}
        for name in source.digests:
            by_owner.setdefault(_owner(name), []).append(name)
        judged = {result.id: result for result in source.results}
        for cell_id in cell_ids:
            judgement = (f"cells/{cell_id}/{VERDICT}", f"cells/{cell_id}/{STATEMENT}")
            for owner in (f"cells/{cell_id}", *source.evidence.cell(cell_id).shared_paths):
                for name in by_owner.get(owner, ()):
                    if name not in judgement:
                        self._copy(source.evidence.path(name), name, source.digests[name])
            self._conclude(judged[cell_id])

    def remove_strays(self, cell_id: str) -> list[str]:
        """Names in the folder that this tool did not write: at the top, or where this cell is about to go."""
        present = self.path.iterdir() if self.path.is_dir() else ()
        strays = [path for path in present if path.name not in TOP_LEVEL or path.is_symlink()]
        strays += [path for path in [self.path / "cells" / cell_id] if os.path.lexists(path)]
        for path in strays:
            _remove(path)
        return [f"{path.name!a} in its evidence folder" for path in strays]

    def drop_damaged(self) -> list[str]:
        """Remove what this tool did not write or no longer finds as written, and give the cells that went with it."""
        found = set()
        for parent, folders, files in os.walk(self.path):
            for path in (Path(parent, name) for name in (*files, *folders)):
                name = path.relative_to(self.path).as_posix()
                if name == PROGRESS or (path.is_dir() and not path.is_symlink()):
                    continue
                if path.is_file() and not path.is_symlink() and file_digest(path) == self._digests.get(name):
                    found.add(name)
                else:
                    path.unlink()
        damaged = {_owner(name) for name in self._digests if name not in found}
        lost = [id for id in self.results if damaged and (f"cells/{id}" in damaged or damaged & self._shared_by(id))]
        self._forget(damaged | {f"cells/{cell_id}" for cell_id in lost})
        return lost

    def drop(self, cell_ids: Iterable[str]) -> None:
        self._forget({f"cells/{cell_id}" for cell_id in cell_ids})

    def seal(
        self, name: str, cell_ids: Sequence[str], plan: str, planned: int, shard: tuple[int, int] | None
    ) -> Sealed:
        results = [self.results[cell_id] for cell_id in cell_ids]
        used = {owner for cell_id in cell_ids for owner in (f"cells/{cell_id}", *self._shared_by(cell_id))}
        self._forget({_owner(name) for name in self._digests if not name.startswith("plan/")} - used)
        now = time.gmtime()
        created = time.strftime("%Y-%m-%dT%H:%M:%SZ", now)
        index = Index(FORMAT, __version__, RULESET, created, plan, planned, shard, list(cell_ids))
        self.write({INDEX: encode(index), "summary.md": summary_markdown(results).encode()})
        target = self.path.with_name(f"{name}_{time.strftime('%Y%m%dT%H%M%SZ', now)}-{os.urandom(2).hex()}")
        archive = target.with_name(f"{target.name}.tar.gz")
        seal(self.path, self._digests, archive)
        with uninterrupted():
            (self.path / PROGRESS).unlink(missing_ok=True)
            self.path.rename(target)
        return Sealed(archive, target, results)

    def discard(self) -> None:
        remove_tree(self.path)

    def discard_if_empty(self) -> None:
        """A run that ends early leaves its folder only if the next one can use it."""
        if not self.results and self.path.exists() and self._hold.is_on(self.path):
            self.discard()

    def _conclude(self, result: Result) -> Result:
        cell_id = result.id
        self.results[cell_id] = result
        judgement = {VERDICT: encode(result), STATEMENT: statement(result)}
        self.write({f"cells/{cell_id}/{name}": data for name, data in judgement.items() if data})
        with (self.path / PROGRESS).open("ab") as progress:
            progress.write(b"\n" + msgspec.json.encode(_Stored(cell_id, self._unlogged)))
        self._unlogged = {}
        return result

    def _resume(self) -> None:
        finished = []
        with suppress(FileNotFoundError), (self.path / PROGRESS).open("rb") as progress:
            for line in progress:
                # A killed run may have left half a line.
                with suppress(msgspec.DecodeError, UnicodeDecodeError):
                    stored = msgspec.json.decode(line, type=_Stored)
                    self._digests |= stored.digests
                    finished.append(stored.id)
        (self.path / PROGRESS).touch()
        for cell_id in finished:
            with suppress(DamagedEvidenceError):
                self.results[cell_id] = self.evidence.recorded(cell_id)
        self.drop_damaged()
        self.drop({*finished} - {id for id, result in self.results.items() if result.verdict != "inconclusive"})
        for folder in self.path.glob("cells/*"):
            if folder.name not in self.results:
                remove_tree(folder)

    def _copy(self, source: Path, name: str, digest: str) -> None:
        if name not in self._digests:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, self.path / name)
            self._note({name: digest})

    def _note(self, digests: dict[str, str]) -> None:
        self._digests |= digests
        self._unlogged |= digests

    def _shared_by(self, cell_id: str) -> set[str]:
        return set(self.evidence.cell(cell_id).shared_paths)

    def _forget(self, owners: set[str]) -> None:
        if not owners:
            return
        self._digests = {name: digest for name, digest in self._digests.items() if _owner(name) not in owners}
        for owner in owners:
            _remove(self.evidence.path(owner))
            self.results.pop(owner.removeprefix("cells/"), None)


def _owner(name: str) -> str:
    """The cell, control, host or tarball that a file belongs to."""
    return "/".join(name.split("/")[:2])


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        remove_tree(path)
    else:
        path.unlink(missing_ok=True)


def _claim(out: Path, name: str) -> tuple[Path, Hold]:
    out.mkdir(parents=True, exist_ok=True)
    if out == DEFAULT_OUT and not (out / ".gitignore").exists():
        # Keeps runs out of git, and out of the tarball of a plugin that has no `files`.
        (out / ".gitignore").write_text("*\n", "utf-8")
    path = out / name
    while True:
        path.mkdir(exist_ok=True)
        with suppress(BlockingIOError, FileNotFoundError):
            hold = Hold(path, exclusive=True)
            # Its holder may have sealed and renamed it between the two lines above.
            if hold.is_on(path):
                return path, hold
        path = out / f"{name}-{os.urandom(4).hex()}"
