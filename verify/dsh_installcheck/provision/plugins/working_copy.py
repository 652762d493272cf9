"""The copy of a user's project in which it is built and packed, so that no script writes in the user's own folder."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from dsh_installcheck.provision.plugins.git import ask_git
from dsh_installcheck.provision.plugins.source_tree import SourceTree
from dsh_installcheck.system.linux import Overlay, Sandbox
from dsh_installcheck.system.native import native
from dsh_installcheck.system.signals import follow_main_thread


@dataclass
class WorkingCopy:
    sources: SourceTree
    # The place that stands for the top of the sources. Its parent is a scratch folder.
    top: Path
    # What a sandbox must show of the original for the copy to be whole.
    borrowed: list[Path] = field(default_factory=list)
    overlays: list[Overlay] = field(default_factory=list)
    _installed: list[Path] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return self._place_of(self.sources.folder)

    def add_sources(self) -> None:
        paths, root = self.sources.everything(), self.sources.root
        self._copy_all(paths)
        packages = {path.parent for path in paths if path.name == "package.json" and path.is_relative_to(root)}
        above = {place for place in self.sources.folder.parents if place.is_relative_to(self.sources.top)}
        self._installed = sorted(filter(os.path.lexists, (place / "node_modules" for place in packages | above)))

    def add_repository(self) -> None:
        """Builds ask git for a version, and `prepare` installs hooks. git clones only into an empty folder."""
        original = self.sources.top
        if not self.sources.tracked:
            return
        # A clone has none of the original's settings, which can hold a credential or name a program.
        ask_git(self.top.parent, "clone", "--quiet", "--shared", "--no-checkout", "--", str(original), str(self.top))
        if not (self.top / ".git").is_dir():
            return
        ask_git(self.top, "read-tree", "HEAD")
        # A submodule's address can be relative to this one.
        if origin := ask_git(original, "config", "--get", "remote.origin.url").strip():
            ask_git(self.top, "config", "--", "remote.origin.url", origin)
        objects = (original / ask_git(original, "rev-parse", "--git-path", "objects").removesuffix("\n")).resolve()
        # A stranger's link must not lead the sandbox to some other folder of the user's.
        if objects.name == "objects" and objects.with_name("HEAD").is_file():
            self.borrowed.append(objects)

    def add_dependencies(self, sandbox: Sandbox | None) -> None:
        """Add each node_modules. Build tools write in it, so it can be neither linked nor shown read-only."""
        folders = [path for path in self._installed if path.is_dir() and not native.is_link(path)]
        layers = self.top.with_name("layers")
        overlays = [Overlay(path, self._place_of(path), layers / str(number)) for number, path in enumerate(folders)]
        if overlays and sandbox and sandbox.can_mount(overlays):
            self.overlays = overlays
            self._copy_all(self._installed)
        else:
            self._copy_all([path for installed in self._installed for path in _all_of(installed)])

    def add_workspace_links(self) -> None:
        """Add what a manager reads of node_modules if it runs no script: its own state, and the links to siblings."""
        self._copy_all([path for installed in self._installed for path in _all_but_packages(installed)])

    def _place_of(self, path: Path) -> Path:
        return self.top / path.relative_to(self.sources.top)

    def _copy_all(self, paths: Collection[Path]) -> None:
        # Windows makes a junction only to a folder that is there, so links come last.
        for path in sorted(paths, key=native.is_link):
            self._copy(path)
        # yarn 1 puts the times of folders into its tarball.
        for folder in {path.parent for path in paths} | {path for path in paths if path.is_dir()}:
            if folder.is_relative_to(self.sources.top) and not native.is_link(folder):
                with suppress(OSError):
                    status = folder.stat()
                    os.utime(self._place_of(folder), ns=(status.st_atime_ns, status.st_mtime_ns))

    def _copy(self, path: Path) -> None:
        follow_main_thread()
        copied = self._place_of(path)
        copied.parent.mkdir(parents=True, exist_ok=True)
        # A container may have left a file that is not the user's, and a bundler's watch mode removes files at any time.
        with suppress(PermissionError, FileNotFoundError):
            if native.is_link(path):
                self._link(path, copied)
            elif path.is_dir():
                copied.mkdir(exist_ok=True)
            elif path.is_file():
                # Incremental builds compare the times of files.
                shutil.copy2(path, copied)

    def _link(self, path: Path, copied: Path) -> None:
        target = Path(os.path.realpath(path))
        # An absolute link would lead the build back into the user's folder.
        if target.is_relative_to(self.sources.top):
            target = Path(os.path.relpath(self._place_of(target), copied.parent))
        if path.is_dir():
            native.link_folder(copied, target)
        else:
            copied.symlink_to(target)


def _all_but_packages(folder: Path) -> Iterator[Path]:
    yield folder
    if native.is_link(folder):
        return
    for path in folder.glob("*"):
        if native.is_link(path) or path.is_file():
            yield path
        elif path.name.startswith("@"):
            yield from _all_but_packages(path)


def _all_of(path: Path) -> Iterator[Path]:
    yield path
    if path.is_dir() and not native.is_link(path):
        with suppress(PermissionError, FileNotFoundError):
            for entry in path.iterdir():
                yield from _all_of(entry)
