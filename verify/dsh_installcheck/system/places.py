"""The user's folders."""

import os
import sys
from pathlib import Path


def home_folder() -> Path | None:
    """A container may run as a user who has neither HOME nor an entry in passwd."""
    home = os.path.expanduser("~")  # noqa: PTH111 - Path.home raises
    return None if home == "~" else Path(home)


def pnpm_settings_folder() -> Path:
    if chosen := os.environ.get("XDG_CONFIG_HOME"):
        return Path(chosen, "pnpm")
    if sys.platform == "win32" and (local := os.environ.get("LOCALAPPDATA")):
        return Path(local, "pnpm", "config")
    return (
        (home_folder() or Path(os.devnull))
        / ("Library/Preferences" if sys.platform == "darwin" else ".config")
        / "pnpm"
    )
