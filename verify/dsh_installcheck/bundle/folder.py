"""Read a bundle that has been opened."""

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.migrations.cells import todays_cell
from dsh_installcheck.bundle.migrations.journals import todays_journal
from dsh_installcheck.bundle.record import FORMAT, CellRecord, Index, Result
from dsh_installcheck.errors import DamagedEvidenceError, InputError
from dsh_installcheck.formats.digests import bytes_digest
from dsh_installcheck.formats.package import Package, read_package

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    format: int


class Evidence:
    def __init__(self, root: Path) -> None:
        self.root = root
        # These reads are cached, since a fleet has thousands of cells on a few hosts.
        self.lock = functools.lru_cache(maxsize=16)(self._lock)
        self.package = functools.lru_cache(maxsize=8)(self._package)
        self.digest = functools.lru_cache(maxsize=16)(self._digest)
        self.journal = functools.lru_cache(maxsize=32)(self._journal)

    def path(self, name: str) -> Path:
        """Return a file's path. Refuse a name that leaves the bundle, since a stranger may have written the record."""
        parts = name.split("/")
        if name.startswith("/") or "\\" in name or "\0" in name or ":" in parts[0] or ".." in parts:
            raise DamagedEvidenceError(f"The record refers to {name!r}, outside the bundle.")
        return self.root / name

    def holds(self, name: str) -> bool:
        return self.path(name).is_file()

    def read(self, name: str) -> bytes | None:
        try:
            return self.path(name).read_bytes()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None

    def note(self, name: str) -> bytes | None:
        """Read a journal's note in today's form. If the journal itself cannot be read, the note is as it was stored."""
        folder, _, file = name.rpartition("/")
        with suppress(DamagedEvidenceError):
            return self.journal(folder).raw(file)
        return self.read(name)

    def names(self, folder: str) -> list[str]:
        """The files in and below a folder, in order."""
        top = os.fspath(self.path(folder))
        places = ((parent[len(top) :].replace(os.sep, "/"), files) for parent, _, files in os.walk(top))
        return sorted(f"{folder}{place}/{name}" for place, files in places for name in files)

    @functools.cached_property
    def index(self) -> Index:
        if (found := self._decode(layout.INDEX, _Versioned).format) > FORMAT:
            raise InputError(f"The bundle has format {found}, and this release reads up to {FORMAT}; upgrade the tool.")
        return self._decode(layout.INDEX, Index)

    def cell(self, cell_id: str) -> CellRecord:
        name = layout.cell_folder(cell_id, layout.RECORD)
        with _readable(name):
            return todays_cell(self.read(name) or b"", self.journal)

    def recorded(self, cell_id: str) -> Result:
        return self._decode(layout.cell_folder(cell_id, layout.VERDICT), Result)

    def _journal(self, folder: str) -> Journal:
        with _readable(f"{folder}/{layout.JOURNAL}"):
            return todays_journal(folder, functools.lru_cache(maxsize=16)(lambda name: self.read(f"{folder}/{name}")))

    def _digest(self, name: str) -> str:
        return bytes_digest(self.read(name) or b"")

    def _lock(self, host_digest: str) -> str:
        return (self.read(layout.host_folder(host_digest, layout.LOCK)) or b"").decode(errors="replace")

    def _package(self, sha256: str) -> Package:
        name = layout.tarball_path(sha256)
        try:
            return read_package(self.path(name), name)
        except (InputError, FileNotFoundError) as error:
            raise DamagedEvidenceError(f"{name} is missing or unreadable: {error}") from None

    def _decode(self, name: str, kind: type[T]) -> T:
        with _readable(name):
            return msgspec.json.decode(self.read(name) or b"", type=kind)


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise DamagedEvidenceError(f"{name} is missing or unreadable: {error}.") from None
