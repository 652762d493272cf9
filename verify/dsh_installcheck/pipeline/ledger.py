"""Track the digests of the files in a run's folder, to find what a kill cut short or plugin code changed."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.layout import FOLDERS, PROGRESS, cell_folder, is_shared, owner_of
from dsh_installcheck.bundle.recorder import Files, write_files
from dsh_installcheck.formats.digests import bytes_digest, file_digest
from dsh_installcheck.system.holds import remove_tree

TOP_LEVEL = {PROGRESS, *FOLDERS}


class _Stored(msgspec.Struct):
    """A line of progress.jsonl: a finished cell, and the files that were written since the line before."""

    id: str
    digests: dict[str, str]


class Ledger:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._root = evidence, evidence.root
        self.digests: dict[str, str] = {}
        self._unlogged: dict[str, str] = {}

    def read_progress(self) -> list[str]:
        """Read what a killed run logged, and return the ids of the cells that it finished."""
        finished = []
        with suppress(FileNotFoundError), (self._root / PROGRESS).open("rb") as progress:
            for line in progress:
                # A killed run may have left half a line.
                with suppress(msgspec.DecodeError, UnicodeDecodeError):
                    stored = msgspec.json.decode(line, type=_Stored)
                    self.digests |= stored.digests
                    finished.append(stored.id)
        (self._root / PROGRESS).touch()
        return finished

    def write(self, files: Files) -> None:
        fresh = {name: data for name, data in files.items() if name not in self.digests or not is_shared(name)}
        write_files(self._root, fresh)
        self._note({name: bytes_digest(data) for name, data in fresh.items()})

    def copy(self, source: Path, name: str, digest: str) -> None:
        if name not in self.digests:
            target = self._root / name
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
            self._note({name: digest})

    def log_finished(self, cell_id: str) -> None:
        with (self._root / PROGRESS).open("ab") as progress:
            progress.write(b"\n" + msgspec.json.encode(_Stored(cell_id, self._unlogged)))
        self._unlogged = {}

    def remove_strays(self, cell_id: str) -> list[str]:
        """Remove and name the files that this tool did not write, at the folder's top or where this cell will go."""
        present = self._root.iterdir() if self._root.is_dir() else ()
        strays = [path for path in present if path.name not in TOP_LEVEL or path.is_symlink()]
        strays += [path for path in [self._root / cell_folder(cell_id)] if os.path.lexists(path)]
        for path in strays:
            _remove(path)
        return [f"{path.name!a} in its evidence folder" for path in strays]

    def remove_changed(self) -> set[str]:
        """Remove each file that is not as this tool wrote it. Return the cells and shared folders that now lack one."""
        missing = set(self.digests)
        for parent, folders, files in os.walk(self._root):
            for path in (Path(parent, name) for name in (*files, *folders)):
                name = path.relative_to(self._root).as_posix()
                if name == PROGRESS or (path.is_dir() and not path.is_symlink()):
                    continue
                if path.is_file() and not path.is_symlink() and file_digest(path) == self.digests.get(name):
                    missing.remove(name)
                else:
                    path.unlink()
        return set(map(owner_of, missing))

    def remove(self, owners: set[str]) -> None:
        if owners:
            self.digests = {name: digest for name, digest in self.digests.items() if owner_of(name) not in owners}
        for owner in owners:
            _remove(self._evidence.path(owner))

    def _note(self, digests: dict[str, str]) -> None:
        self.digests |= digests
        self._unlogged |= digests


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        remove_tree(path)
    else:
        path.unlink(missing_ok=True)
