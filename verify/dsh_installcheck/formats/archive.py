"""Stream the files of a .tar.gz, and refuse what no honest packer writes."""

import gzip
import io
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, cast

from dsh_installcheck.errors import InputError, LimitError

MIB = 1024 * 1024
FILE_LIMIT = 512 * MIB
FREE_EXPANSION = 256 * MIB
EXPANSION_RATIO = 200
# Each member counts as a disk block at least, which bounds the number of empty ones.
MEMBER_COST = 4096
HEADER_LIMIT = MIB
READ_AT_ONCE = 64 * 1024


class _LimitedStream:
    """A stream that limits how much can be read. tarfile would read an extended header of any size into memory."""

    def __init__(self, stream: IO[bytes], label: str) -> None:
        self._stream, self._label = stream, label
        self.allowance = HEADER_LIMIT
        # The position is tracked here, since tarfile asks for it several times a member and gzip is slow to answer.
        self._position = 0

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        if position != self._position:
            self._position = self._stream.seek(position)

    def read(self, size: int) -> bytes:
        self.allowance -= size
        if self.allowance < 0 or size < 0:
            raise LimitError(f"{self._label} has a header past the limit of {HEADER_LIMIT // MIB} MiB.")
        data = self._stream.read(size)
        self._position += len(data)
        return data

    def content(self, member: tarfile.TarInfo) -> bytes:
        self.seek(member.offset_data)
        if len(data := self.read(member.size)) < member.size:
            raise tarfile.ReadError("unexpected end of data")
        return data


def archive_files(packed: Path | bytes, label: str) -> Iterator[tuple[str, str, int, IO[bytes]]]:
    """Yield (top folder, path below it, size, content). Read each content before asking for the next."""
    source, size = (packed, packed.stat().st_size) if isinstance(packed, Path) else (io.BytesIO(packed), len(packed))
    budget = limit = FREE_EXPANSION + EXPANSION_RATIO * size
    seen: set[str] = set()
    with io.BufferedReader(gzip.open(source), READ_AT_ONCE) as stream:
        limited = _LimitedStream(stream, label)
        with tarfile.open(fileobj=cast("IO[bytes]", limited), mode="r:", encoding="utf-8") as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # tarfile would keep every header in memory
                budget -= max(member.size, MEMBER_COST) + member.offset_data - member.offset
                if member.size > FILE_LIMIT:
                    raise LimitError(f"{label} holds {member.name!r}, past the limit of {FILE_LIMIT // MIB} MiB.")
                if budget < 0:
                    raise LimitError(f"{label} expands past its limit of {limit // MIB} MiB.")
                limited.allowance = member.size + HEADER_LIMIT
                top, name = _place(member, label)
                if member.isdir():
                    continue
                if name in seen:
                    raise InputError(f"{label} holds {name!r} twice.")
                seen.add(name)
                small = member.size <= READ_AT_ONCE
                content = io.BytesIO(limited.content(member)) if small else archive.extractfile(member)
                yield top, name, member.size, cast("IO[bytes]", content)
        # tarfile takes a damaged header for the end, and gzip checks its sum only once it is read to the end.
        if stream.read(HEADER_LIMIT).strip(b"\0") or stream.read(1):
            raise InputError(f"{label} has data after its last readable file.")


CORRUPTION = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, RecursionError)


def _place(member: tarfile.TarInfo, label: str) -> tuple[str, str]:
    parts = [part for part in member.name.split("/") if part not in ("", ".")]
    if member.name.startswith("/") or ".." in parts or "\\" in member.name or (parts and ":" in parts[0]):
        raise InputError(f"{label} holds {member.name!r}, a path that escapes its folder.")
    if not member.isdir() and (not member.isfile() or member.issparse()):
        raise InputError(f"{label} holds {member.name!r}, which is a link or a special file.")
    if member.isfile() and len(parts) < 2:
        raise InputError(f"{label} holds {member.name!r} outside a top folder.")
    return "".join(parts[:1]), "/".join(parts[1:])


def write_package(path: Path, texts: Mapping[str, str]) -> None:
    """Write the texts into a tarball that has npm's layout."""
    with tarfile.open(path, "w:gz") as archive:
        for name, text in texts.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
