"""Holds, which are locks on folders that are in use. The kernel drops a hold when its process dies in any way."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from dsh_installcheck.system.native import native

Hold = native.Hold


def remove_unless_held(folder: Path) -> None:
    try:
        hold = Hold(folder, exclusive=True)
    except OSError:
        return
    remove_tree(folder)
    hold.release()


def remove_tree(folder: Path) -> None:
    folder = native.any_length(folder)
    with suppress(OSError):
        shutil.rmtree(folder)
        # Another run may be waiting for this path, so it is not looked at again.
        return
    shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not native.is_link(folder):
        # A plugin can leave folders without write permission behind, and Windows keeps a read-only file, as git's are.
        for parent, folders, files in os.walk(folder):
            folders[:] = [name for name in folders if not native.is_link(Path(parent, name))]
            for path in (Path(parent, name) for name in (*folders, *files)):
                with suppress(OSError):
                    if not native.is_link(path):
                        path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)
