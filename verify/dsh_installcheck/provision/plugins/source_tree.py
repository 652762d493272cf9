"""The files that a build starts from: a copy of them, and their digest."""

import os
import re
import shutil
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.formats.digests import bytes_digest, data_digest, file_digest
from dsh_installcheck.formats.package import PATCH_LIMIT, TABLE_SECTION
from dsh_installcheck.provision.plugins.git import ask_git, repository_top
from dsh_installcheck.provision.plugins.run_outputs import IGNORE_FILE, is_run_output
from dsh_installcheck.provision.toolchain.managers import package_manager, project_manifest

NOT_SOURCE = (".git", "node_modules", ".nox")
# The kinds of file in which a user may save a run's output between `run` and `claims`.
REPORT_SUFFIXES = (".json", ".xml", ".html", ".svg", ".log", ".txt", ".md", ".tgz")

# No build is expected to read these.
FRONT_PAGE = re.compile(
    r"(readme|changelog|contributing|licen[cs]e|security|agents)(([._-][\w-]+)?\.(md|txt))?", re.IGNORECASE
)
PROJECT_FOLDERS = re.compile(r"(docs?|\.github|\.vscode)/")


@dataclass(frozen=True)
class SourceTree:
    folder: Path
    # The plugin's workspace, or the folder itself.
    root: Path
    # The repository that tracks the plugin, or else the root. The names below are relative to it.
    top: Path
    tracked: frozenset[str]
    # The digest of each file that git does not ignore.
    digests: dict[str, str]

    @classmethod
    def read(cls, folder: Path) -> "SourceTree":
        root = package_manager(folder).root
        top = repository_top(root)
        tracked = frozenset(ask_git(top, "ls-files", "-z").split("\0")) - {""} if top else frozenset()
        if top and (folder / "package.json").relative_to(top).as_posix() in tracked:
            others = ask_git(top, "ls-files", "-z", "--others", "--exclude-standard").split("\0")
            paths = [path for name in (*tracked, *filter(None, others)) for path in _files(top / name, top)]
        else:
            top, tracked, paths = root, frozenset(), list(_files(root, root))
        return cls(folder, root, top, tracked, {path.relative_to(top).as_posix(): _digest(path) for path in paths})

    def digest(self, packed: Container[str]) -> str:
        """Digest the sources, without the docs and any saved reports. `packed` has the names in the built tarball."""

        def is_report(name: str) -> bool:
            path = self.top / name
            beside = path.parent in (self.folder, self.top) and path.suffix in REPORT_SUFFIXES
            settings = path.name.startswith("package") or "config" in path.name
            return beside and not (settings or name in self.tracked or path.name in packed)

        def is_about_the_project(name: str) -> bool:
            path = self.top / name
            own = path.relative_to(self.folder).as_posix() if path.is_relative_to(self.folder) else None
            beside = path.parent in (self.folder, self.root, self.top) and FRONT_PAGE.fullmatch(path.name)
            return bool(beside or (own not in packed and any(PROJECT_FOLDERS.match(one or "") for one in (name, own))))

        files = sorted(
            pair for pair in self.digests.items() if not (is_report(pair[0]) or is_about_the_project(pair[0]))
        )
        return data_digest(self.folder.relative_to(self.top).as_posix(), ascii(files))

    def copy(self, target: Path) -> Path:
        """Copy the sources, and return the plugin's new folder. Ignored files in `root` may be packed, so come too."""
        for path in {*_files(self.root, self.top), *(self.top / name for name in self.digests)}:
            copied = target / path.relative_to(self.top)
            copied.parent.mkdir(parents=True, exist_ok=True)
            if not path.is_symlink():
                shutil.copy(path, copied)
            elif (real := Path(os.path.realpath(path))).is_relative_to(self.top):
                # An absolute link would lead the build back into the user's folder.
                copied.symlink_to(os.path.relpath(real, path.parent.resolve()))
            else:
                copied.symlink_to(real)
        return target / self.folder.relative_to(self.top)


def _files(path: Path, top: Path) -> Iterator[Path]:
    parts = path.relative_to(top).parts
    if any(part in NOT_SOURCE or is_run_output(part) for part in parts):
        return
    if path.is_symlink() or path.is_file():
        # Skip the .npmignore that this tool leaves in its output folder.
        if not (path.name == IGNORE_FILE and path.is_file() and path.read_bytes() == b"*\n"):
            yield path
    elif path.is_dir() and not (parts and (path / "pyvenv.cfg").exists()):
        for entry in path.iterdir():
            yield from _files(entry, top)


def _digest(path: Path) -> str:
    """Digest a file without the parts that are written from evidence: `dsh.compatibility` and the release table."""
    if path.is_symlink():
        return os.fspath(path.readlink())
    if path.name == "package.json" and isinstance(dsh := (data := project_manifest(path.parent)).get("dsh"), dict):
        return data_digest(ascii({**data, "dsh": {key: value for key, value in dsh.items() if key != "compatibility"}}))
    if path.suffix.lower() == ".md" and path.stat().st_size <= PATCH_LIMIT:
        return bytes_digest(TABLE_SECTION.sub(b"", path.read_bytes()))
    return file_digest(path)
