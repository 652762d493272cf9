"""Read a bundle that has been opened."""

import functools
import os
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import IO, Literal, TypeVar

import msgspec

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import FORMAT, CellRecord, Index, Result
from dsh_installcheck.bundle.spool import Spool
from dsh_installcheck.errors import DamagedEvidenceError, InputError
from dsh_installcheck.formats.digests import bytes_digest
from dsh_installcheck.formats.node_json import decode_from_node
from dsh_installcheck.formats.package import Package, read_package

T = TypeVar("T")
# With a size given, `open` does not ask whether each file is a terminal.
BUFFER = 8192


class _Versioned(msgspec.Struct):
    format: int


class Evidence:
    def __init__(self, root: Path, spool: Spool | None = None, *, sealed: bool = False) -> None:
        """What is in the spool is not under `root`, until `tarballs_folder` puts it there."""
        self.root, self.spool, self.sealed = root, spool, sealed
        # Every file's name, once that is known.
        self.listed: Container[str] | None = None
        # The attachments that the judge asked for and could not read.
        self.unreadable: set[str] = set()
        # A fleet has thousands of cells on a few hosts.
        self.lock = functools.lru_cache(maxsize=16)(self._lock)
        self.package = functools.lru_cache(maxsize=8)(self._package)
        self.digest = functools.lru_cache(maxsize=16)(self._digest)
        self.is_whole = functools.lru_cache(maxsize=512)(self._is_whole)
        self.journal = functools.lru_cache(maxsize=32)(self._journal)

    def path(self, name: str) -> Path:
        return self.root / _inside(name)

    def read(self, name: str) -> bytes | None:
        if self.spool and (data := self.spool.read(name)) is not None:
            return data
        name = _inside(name)
        # The judge asks for many files that a cell does not have.
        if self.listed is not None and name not in self.listed:
            return None
        try:
            with open_below(self.root, name, "rb") as stream:
                return stream.read()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None

    def tarballs_folder(self, cell: CellRecord) -> Path:
        """A folder in which the cell's tarballs are files."""
        for name in (layout.tarball_path(plugin.sha256) for plugin in cell.plugins if plugin.sha256):
            if self.spool and (data := self.spool.read(name)) is not None:
                self.path(layout.PLUGINS).mkdir(exist_ok=True)
                self.path(name).write_bytes(data)
        return self.path(layout.PLUGINS)

    def names(self, folder: str) -> list[str]:
        """The files in and below a folder, in order."""
        files = (path.relative_to(self.root).as_posix() for path in self.path(folder).rglob("*") if path.is_file())
        return sorted({*files, *(self.spool.names(folder) if self.spool else ())})

    @functools.cached_property
    def index(self) -> Index:
        if (found := self._decode(layout.INDEX, _Versioned).format) > FORMAT:
            raise InputError(f"The bundle has format {found}, and this release reads up to {FORMAT}; upgrade the tool.")
        return self._decode(layout.INDEX, Index)

    def cell(self, cell_id: str) -> CellRecord:
        return self._decode(layout.cell_folder(cell_id, layout.RECORD), CellRecord)

    def recorded(self, cell_id: str) -> Result:
        return self._decode(layout.cell_folder(cell_id, layout.VERDICT), Result)

    def _journal(self, folder: str) -> Journal:
        try:
            return Journal(
                folder, functools.lru_cache(maxsize=16)(lambda name: self.read(f"{folder}/{name}")), self.unreadable
            )
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise DamagedEvidenceError(f"The journal in {folder} is unreadable: {error}.") from None

    def _is_whole(self, name: str) -> bool:
        """Whether a file is there and, if it is JSON, can be parsed. A maintainer's own probe may write anything."""
        if not name.endswith(".json") or "/output/" in name:
            return name in self.listed if self.listed is not None else self.path(name).is_file()
        with suppress(ValueError, RecursionError, msgspec.DecodeError):
            return bool(decode_from_node(self.read(name) or b"", msgspec.Raw))
        return False

    def _digest(self, name: str) -> str:
        return bytes_digest(self.read(name) or b"")

    def _lock(self, host_digest: str) -> str:
        return (self.read(layout.host_folder(host_digest, layout.LOCK)) or b"").decode(errors="replace")

    def _package(self, sha256: str) -> Package:
        name = layout.tarball_path(sha256)
        try:
            return read_package((self.spool and self.spool.read(name)) or self.path(name), name)
        except (InputError, FileNotFoundError) as error:
            raise DamagedEvidenceError(f"{name} is missing or unreadable: {error}") from None

    def _decode(self, name: str, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self.read(name) or b"", type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise DamagedEvidenceError(f"{name} is missing or unreadable: {error}.") from None


def open_below(root: Path, name: str, mode: Literal["rb", "wb"]) -> IO[bytes]:
    """Making a Path takes longer than reading or writing most files of a bundle."""
    return open(f"{root}{os.sep}{name.replace('/', os.sep)}", mode, buffering=BUFFER)  # noqa: PTH123


def _inside(name: str) -> str:
    """Names come from the record, which a stranger may have written."""
    parts = name.split("/")
    if name.startswith("/") or "\\" in name or "\0" in name or ":" in parts[0] or ".." in parts:
        raise DamagedEvidenceError(f"The record refers to {name!r}, outside the bundle.")
    return name
