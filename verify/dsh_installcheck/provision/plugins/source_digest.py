"""A digest of the files that a build starts from, by which `claims` knows a plugin without building it again."""

import os
import re
from collections.abc import Container
from pathlib import Path

from dsh_installcheck.formats.digests import bytes_digest, data_digest, file_digest
from dsh_installcheck.formats.package import PATCH_LIMIT, TABLE_SECTION
from dsh_installcheck.provision.plugins.source_tree import SourceTree
from dsh_installcheck.provision.toolchain.managers import project_manifest
from dsh_installcheck.system.native import native

# The kinds of file in which a user may save a run's output between `run` and `claims`.
REPORT_SUFFIXES = (".json", ".xml", ".html", ".svg", ".log", ".txt", ".md", ".tgz")

# No build is expected to read these.
FRONT_PAGE = re.compile(
    r"(readme|changelog|contributing|licen[cs]e|security|agents)(([._-][\w-]+)?\.(md|txt))?", re.IGNORECASE
)
PROJECT_FOLDERS = re.compile(r"(docs?|\.github|\.vscode)/")
# These are no part of any plugin of the repository, even where no `files` list keeps them out of the tarball.
WRITTEN_BY_INIT = re.compile(
    r"(.*/)?(scenarios/plugin\.toml|noxfile\.py|docs/compatibility\.md)"
    r"|(.*/)?tests/dsh(\.test\.mjs|-installcheck\.(cjs|d\.cts))"
    r"|\.github/(actions/dsh-installcheck/action|workflows/dsh-[\w-]+)\.yml"
)


class SourceDigest:
    """Reads the files at once, since a build may change them."""

    def __init__(self, tree: SourceTree) -> None:
        self._tree = tree
        self._digests = {path.relative_to(tree.top).as_posix(): _digest(path) for path in tree.files}

    def of_build(self, packed: Container[str]) -> str:
        """Digest the sources, without the docs and this tool's files. `packed` has the names in the built tarball."""
        files = sorted(pair for pair in self._digests.items() if self._is_source(pair[0], packed))
        return data_digest(self._tree.folder.relative_to(self._tree.top).as_posix(), ascii(files))

    def _is_source(self, name: str, packed: Container[str]) -> bool:
        if WRITTEN_BY_INIT.fullmatch(name):
            return False
        return not (self._is_report(name, packed) or self._is_about_the_project(name, packed))

    def _is_report(self, name: str, packed: Container[str]) -> bool:
        tree = self._tree
        path = tree.top / name
        beside = path.parent in (tree.folder, tree.top) and path.suffix in REPORT_SUFFIXES
        settings = path.name.startswith("package") or "config" in path.name
        return beside and not (settings or name in tree.tracked or path.name in packed)

    def _is_about_the_project(self, name: str, packed: Container[str]) -> bool:
        tree = self._tree
        path = tree.top / name
        own = path.relative_to(tree.folder).as_posix() if path.is_relative_to(tree.folder) else None
        beside = path.parent in (tree.folder, tree.root, tree.top) and FRONT_PAGE.fullmatch(path.name)
        return bool(beside or (own not in packed and any(PROJECT_FOLDERS.match(one or "") for one in (name, own))))


def _digest(path: Path) -> str:
    """Digest a file without the parts that are written from evidence: `dsh.compatibility` and the release table."""
    if native.is_link(path):
        return os.fspath(path.readlink())
    if path.name == "package.json" and isinstance(dsh := (data := project_manifest(path.parent)).get("dsh"), dict):
        return data_digest(ascii({**data, "dsh": {key: value for key, value in dsh.items() if key != "compatibility"}}))
    if path.suffix.lower() == ".md" and path.stat().st_size <= PATCH_LIMIT:
        return bytes_digest(TABLE_SECTION.sub(b"", path.read_bytes()))
    return file_digest(path)
