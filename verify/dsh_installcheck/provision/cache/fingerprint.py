"""Whether a folder has changed: a quick mark, and a digest of its contents."""

import os
import zlib
from collections.abc import Container, Iterator
from pathlib import Path

from dsh_installcheck.formats.digests import data_digest, file_digest
from dsh_installcheck.system.native import native


def fingerprint(folder: Path, skipped: Container[str] = ()) -> tuple[str, int]:
    """A mark that any write, rename or deletion changes, and the total size.

    A sum is enough, and much cheaper than a hash.
    """
    count = changed = size = 0
    for entry in _walk(folder, skipped):
        status = entry.stat(follow_symlinks=False)
        count += 1
        # The path counts too, since renaming a folder leaves its files' times alone.
        changed += native.changed_at(status) + zlib.crc32(os.fsencode(entry.path))
        size += status.st_size
    return f"{count}-{changed}-{size}", size


def contents_digest(folder: Path, skipped: Container[str] = ()) -> str:
    def content(entry: os.DirEntry[str]) -> object:
        if entry.is_file(follow_symlinks=False):
            return file_digest(Path(entry)), entry.stat().st_mode & 0o100
        return native.is_link(entry) and str(Path(entry).readlink())

    start = len(os.fspath(native.any_length(folder)))
    return data_digest(ascii(sorted((entry.path[start:], content(entry)) for entry in _walk(folder, skipped))))


def _walk(folder: Path, skipped: Container[str]) -> Iterator[os.DirEntry[str]]:
    pending = [os.fspath(native.any_length(folder))]
    while pending:
        with os.scandir(pending.pop()) as entries:
            for entry in (entry for entry in entries if entry.name not in skipped):
                if entry.is_dir(follow_symlinks=False) and not native.is_link(entry):
                    pending.append(entry.path)
                else:
                    yield entry
