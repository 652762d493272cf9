"""The files that packing or a build starts from."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.provision.plugins.git import ask_git, holds_home, repository_top
from dsh_installcheck.provision.plugins.run_outputs import IGNORE_FILE, is_run_output
from dsh_installcheck.provision.toolchain.managers import package_manager
from dsh_installcheck.system.native import native
from dsh_installcheck.system.scratch import is_scratch

NOT_SOURCE = (".git", "node_modules", ".nox", "__pycache__")


@dataclass(frozen=True)
class SourceTree:
    folder: Path
    # The plugin's workspace, or the folder itself.
    root: Path
    # The repository that tracks the plugin, or else the root. The names below are relative to it.
    top: Path
    tracked: frozenset[str]
    # The files and links that git does not ignore.
    files: frozenset[Path]

    @classmethod
    def read(cls, folder: Path) -> "SourceTree":
        root = package_manager(folder).root
        top = repository_top(root)
        if top and (top == root or not holds_home(top)):
            tracked = frozenset(ask_git(top, "ls-files", "-z").split("\0")) - {""}
            if (folder / "package.json").relative_to(top).as_posix() in tracked:
                others = ask_git(top, "ls-files", "-z", "--others", "--exclude-standard").split("\0")
                paths = (path for name in (*tracked, *filter(None, others)) for path in _entries(top / name, top))
                return cls(folder, root, top, tracked, frozenset(filter(_is_file_or_link, paths)))
        return cls(folder, root, root, frozenset(), frozenset(filter(_is_file_or_link, _entries(root, root))))

    def everything(self) -> set[Path]:
        """Return the files, and all else in `root`: what git ignores may be packed, and a script may need a folder."""
        return {*self.files, *_entries(self.root, self.top)}


def _is_file_or_link(path: Path) -> bool:
    return native.is_link(path) or path.is_file()


def _entries(path: Path, top: Path) -> Iterator[Path]:
    inside = path.relative_to(top)
    if is_scratch(inside) or any(part in NOT_SOURCE or is_run_output(part) for part in inside.parts):
        return
    # A container may have left a folder that is not the user's, and a bundler's watch mode removes files at any time.
    with suppress(PermissionError, FileNotFoundError):
        if _is_file_or_link(path):
            # Skip the .npmignore that this tool leaves in its output folder.
            if not (path.name == IGNORE_FILE and path.is_file() and path.read_bytes() == b"*\n"):
                yield path
        elif path.is_dir() and not (inside.parts and (path / "pyvenv.cfg").exists()):
            yield path
            for entry in path.iterdir():
                yield from _entries(entry, top)
