"""Have Node parse a tarball's code. None of it is run."""

import io
import os
import posixpath
import shutil
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import IO

from dsh_installcheck.api.scanner_process import SCANNER
from dsh_installcheck.formats.archive import MIB, archive_files
from dsh_installcheck.formats.package import Package
from dsh_installcheck.provision.plugins.fetch import PackedPlugin
from dsh_installcheck.provision.toolchain.tools import Tools
from dsh_installcheck.system.scratch import scratch_folder

# The limits on the size of the reachable code, the depth of its syntax tree, and the number of distinct references.
LIMITS = {"bytes": 32 * MIB, "depth": 5000, "uses": 5000}
KEPT_LIMIT = 256 * MIB
SCRIPTS, TYPED = (".js", ".mjs", ".cjs"), (".ts", ".mts", ".cts", ".tsx", ".jsx")


def read_plugin(tools: Tools, plugin: PackedPlugin, tarballs: Path, frames: Sequence[str] | None = None) -> bytes:
    """Find the references in a plugin's code, and return a Reading as JSON.

    With `frames`, return instead the place in the source of each of those frames of a stack.
    """
    tarball = plugin.tarball(tarballs)
    packed = ((name, size, content) for _, name, size, content in archive_files(tarball, tarball.name))
    maps = ((name, len(data), io.BytesIO(data)) for name, data in plugin.unpacked_maps.items())
    return read_files(tools, chain(packed, maps), plugin.package, frames, plugin.record.directory)


def read_files(
    tools: Tools,
    files: Iterable[tuple[str, int, IO[bytes]]],
    package: Package,
    frames: Sequence[str] | None = None,
    directory: str = "",
) -> bytes:
    with scratch_folder() as folder:
        task: dict[str, object] = {
            "parser": os.fspath(tools.parser),
            "blob": os.fspath(folder / "blob"),
            "files": _lay_out(files, folder / "blob"),
            "manifest": package.manifest.data,
            "directory": directory,
            "entries": list(_entries(package)),
            "limits": LIMITS,
            "frames": frames,
        }
        return SCANNER.ask(tools.node.path, task)


def _lay_out(files: Iterable[tuple[str, int, IO[bytes]]], blob: Path) -> dict[str, tuple[int | None, int]]:
    """Copy the scripts into one file and return their offsets. Their names may be invalid or clash on this disk."""
    places: dict[str, tuple[int | None, int]] = {}
    with blob.open("wb") as stream:
        for name, size, content in files:
            if name.endswith((*SCRIPTS, *TYPED, ".map")):
                kept = not name.endswith(TYPED) and size <= LIMITS["bytes"] and stream.tell() + size <= KEPT_LIMIT
                places[name] = (stream.tell() if kept else None, size)
                if kept:
                    shutil.copyfileobj(content, stream)
    return places


def _entries(package: Package) -> Iterator[dict[str, object]]:
    """Yield the entry modules: those that the rows name, or else the main one, and the browser half."""
    manifest, patch = package.manifest, package.patch
    switched = {override.target for override in patch.overrides} | {
        row.id for row in patch.inserted if row.fields.get("disabled")
    }
    loaded: dict[str, bool] = {}
    for row in patch.inserted:
        relative = row.name.startswith(".")
        if relative or manifest.owns(row.name):
            name = f"./{posixpath.join(posixpath.dirname(row.layer), row.name)}" if relative else row.name
            enabled = not row.fields.get("disabled") and (switched - {None}).isdisjoint((row.id, *row.parents))
            loaded[name] = loaded.get(name, False) or enabled
    for name, loads in (loaded or {manifest.name: False}).items():
        yield {"specifier": name, "side": "server", "loads": loads}
    if manifest.has_client:
        yield {"specifier": f"{manifest.name}/client", "side": "browser", "loads": loaded.get(manifest.name, False)}
