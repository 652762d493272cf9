"""The user's folders."""

import os
from pathlib import Path

from dsh_installcheck.system.native import native


def home_folder() -> Path | None:
    """Return the user's home folder, or None. A container's user may have neither HOME nor an entry in passwd."""
    home = os.path.expanduser("~")  # noqa: PTH111 - Path.home raises
    return None if home == "~" else Path(home)


def pnpm_settings_folder() -> Path:
    if chosen := os.environ.get("XDG_CONFIG_HOME"):
        return Path(chosen, "pnpm")
    return native.settings_folder(home_folder() or Path(os.devnull))
