"""Read an unpacked bundle."""

import functools
import re
from pathlib import Path
from typing import TypeVar

import msgspec

from dsh_installcheck.errors import DamagedEvidenceError, InputError
from dsh_installcheck.evidence.journal import Journal
from dsh_installcheck.evidence.record import FORMAT, CellRecord, Index, Result, tarball_path
from dsh_installcheck.formats.package import Package, read_package

INDEX = "bundle.json"
T = TypeVar("T")


class _Versioned(msgspec.Struct):
    format: int


class Evidence:
    def __init__(self, root: Path) -> None:
        self.root = root
        # A fleet has thousands of cells on a few hosts.
        self.lock = functools.lru_cache(maxsize=16)(self._lock)
        self.package = functools.lru_cache(maxsize=8)(self._package)

    def path(self, name: str) -> Path:
        """Names come from the record, which a stranger may have written."""
        if re.search(r"^/|\\|\0|^[^/]*:|(^|/)\.\.(/|$)", name):
            raise DamagedEvidenceError(f"The record refers to {name!r}, outside the bundle.")
        return self.root / name

    def read(self, name: str) -> bytes | None:
        try:
            return self.path(name).read_bytes()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None

    @functools.cached_property
    def index(self) -> Index:
        if (found := self._decode(INDEX, _Versioned).format) > FORMAT:
            raise InputError(f"The bundle has format {found}, and this release reads up to {FORMAT}; upgrade the tool.")
        return self._decode(INDEX, Index)

    def cell(self, cell_id: str) -> CellRecord:
        return self._decode(f"cells/{cell_id}/cell.json", CellRecord)

    def recorded(self, cell_id: str) -> Result:
        return self._decode(f"cells/{cell_id}/verdict.json", Result)

    def journal(self, folder: str) -> Journal:
        try:
            return Journal(folder, self.read)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise DamagedEvidenceError(f"The journal in {folder} is unreadable: {error}.") from None

    def _lock(self, host_digest: str) -> str:
        return (self.read(f"hosts/{host_digest}/pnpm-lock.yaml") or b"").decode(errors="replace")

    def _package(self, sha256: str) -> Package:
        name = tarball_path(sha256)
        try:
            return read_package(self.path(name), name)
        except (InputError, FileNotFoundError) as error:
            raise DamagedEvidenceError(f"{name} is missing or unreadable: {error}") from None

    def _decode(self, name: str, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self.read(name) or b"", type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise DamagedEvidenceError(f"{name} is missing or unreadable: {error}.") from None
