"""`--keep`: one workspace for each cell, as it was when the cell failed."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import check_of
from dsh_installcheck.run.workspace import Workspace
from dsh_installcheck.system.holds import remove_tree
from dsh_installcheck.system.native import native

BEFORE_REMOVAL = "before-removal"
STATE = ("dsh", "home", "cwd")


def write_entrance(workspace: Workspace) -> None:
    env = workspace.env | {"pnpm_config_store_dir": os.fspath(workspace.pnpm_state / "store")}
    env["PATH"] = os.pathsep.join([os.fspath(workspace.write_launcher().parent), env["PATH"]])
    hint = f"This shell has the kept home. Start the host with: dsh --profile {workspace.testbed.profile}"
    # The shell gets the network, so that the user's browser can reach the host.
    native.write_entrance(workspace.stage, workspace.cwd, env, hint, workspace.sandbox(network=True))


def set_aside(workspace: Workspace) -> None:
    """Copy the workspace's state before the plugin is removed, so that the user can still inspect it."""

    def special(parent: str, names: list[str]) -> list[str]:
        paths = (Path(parent, name) for name in names)
        return [path.name for path in paths if not (path.is_symlink() or path.is_dir() or path.is_file())]

    for name in STATE:
        with suppress(OSError):
            shutil.copytree(
                workspace.root / name, workspace.root / BEFORE_REMOVAL / name, symlinks=True, ignore=special
            )


def choose(kept: Mapping[str, Path], cause: Finding | None) -> str:
    """Keep only the workspace in which `cause` was found, and return the command that opens it."""
    main = min(kept, key=lambda folder: not folder.endswith(f"/{layout.MAIN}"))
    folder = next((folder for folder in kept if cause and cause.log.startswith(f"{folder}/")), main)
    for other in kept.keys() - {folder}:
        remove_tree(kept[other])
    root = kept[folder]
    if (root / BEFORE_REMOVAL).is_dir() and not (cause and "removal" in check_of(cause.check).steps):
        for earlier in (root / BEFORE_REMOVAL).iterdir():
            remove_tree(root / earlier.name)
            earlier.rename(root / earlier.name)
    remove_tree(root / BEFORE_REMOVAL)
    return native.entrance_command(root / "stage")
