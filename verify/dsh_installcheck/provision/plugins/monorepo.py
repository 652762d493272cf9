"""Recognise a monorepo: a folder that holds plugins, and is not a plugin itself."""

import os
from pathlib import Path

from dsh_installcheck.formats.manifest import Manifest
from dsh_installcheck.provision.plugins.run_outputs import is_run_output
from dsh_installcheck.provision.toolchain.managers import is_workspace, project_manifest

DEEPEST, MOST_FOLDERS, MOST_SHOWN = 4, 5000, 30


def plugins_inside(root: Path) -> str:
    """The plugin folders below a monorepo's root, for a message. Empty for any other folder."""
    manifest = project_manifest(root)
    is_package = {"name", "version"} <= manifest.keys() and not (manifest.get("private") or is_workspace(root))
    if is_package or _is_plugin(root):
        return ""
    found = []
    for number, (parent, folders, _) in enumerate(os.walk(root)):
        place = Path(parent).relative_to(root)
        if place.parts and _is_plugin(Path(parent)):
            found.append(place.as_posix())
            folders.clear()
        visible = (name for name in folders if name != "node_modules" and name[0] != "." and not is_run_output(name))
        folders[:] = sorted(visible) if len(place.parts) < DEEPEST and number < MOST_FOLDERS else []
    return ", ".join(found[:MOST_SHOWN]) + (f" and {len(found) - MOST_SHOWN} more" if found[MOST_SHOWN:] else "")


def _is_plugin(folder: Path) -> bool:
    return bool(Manifest(project_manifest(folder), has_bom=False).patches)
