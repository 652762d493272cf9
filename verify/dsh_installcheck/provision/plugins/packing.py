"""Pack a plugin's folder with its own package manager."""

import os
from collections.abc import Collection
from pathlib import Path

from dsh_installcheck.errors import InputError
from dsh_installcheck.provision.plugins.project import Project
from dsh_installcheck.provision.plugins.run_outputs import is_run_output

SOURCE_SUFFIXES = {".js", ".mjs", ".cjs", ".ts", ".json", ".yml", ".yaml", ".node", ".wasm"}
UNPACKED_LIMIT = 2000
MAPS_LIMIT = 64 * 2**20


def pack(project: Project, destination: Path) -> Path:
    destination.mkdir()
    project.run("pack", [*project.program, *project.manager.pack(destination)], "plugin.pack")
    tarballs = list(destination.glob("*.tgz"))
    if len(tarballs) != 1:
        raise InputError(f"Packing gave {len(tarballs)} tarballs; name one package's folder.")
    return tarballs[0]


def left_out(folder: Path, packed: set[str]) -> list[str]:
    """The code and data in the folder that the package manager did not put into the tarball."""
    found: list[str] = []
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(
            name for name in folders if name != "node_modules" and name[0] != "." and not is_run_output(name)
        )
        paths = (Path(parent, name).relative_to(folder) for name in sorted(files) if name[0] != ".")
        found += [p.as_posix() for p in paths if p.suffix in SOURCE_SUFFIXES and p.as_posix() not in packed]
        if len(found) >= UNPACKED_LIMIT:
            break
    return [name.encode(errors="replace").decode() for name in found[:UNPACKED_LIMIT]]


def maps_left_out(folder: Path, packed: Collection[str]) -> dict[str, bytes]:
    """Read the source maps that lie beside the packed scripts. Many plugins build them, and do not publish them."""
    maps, room, top = {}, MAPS_LIMIT, folder.resolve()
    for name in (f"{name}.map" for name in packed if name.endswith((".js", ".mjs", ".cjs"))):
        path = folder / name
        # A stranger's link must not lead to one of the user's files.
        if name not in packed and path.is_file() and path.resolve().is_relative_to(top) and path.stat().st_size <= room:
            maps[name] = path.read_bytes()
            room -= len(maps[name])
    return maps
