"""The environment that hosts, plugins and installers get in place of the user's."""

import os
import sys
import tempfile
from pathlib import Path

from dsh_installcheck.bundle.recorder import spelled
from dsh_installcheck.bundle.redaction import Redactor
from dsh_installcheck.provision.network.settings import Network
from dsh_installcheck.system.native import native
from dsh_installcheck.system.places import home_folder

PASSED_EVERYWHERE = ("LANG", "LC_ALL", "LC_CTYPE", "TZ", *native.SYSTEM_VARIABLES)


def bare_environment(home: Path, temporary: Path, programs: list[Path]) -> dict[str, str]:
    """Return the whole environment that a host or a plugin gets."""
    return {
        **{name: os.environ[name] for name in PASSED_EVERYWHERE if name in os.environ},
        "PATH": os.pathsep.join([*map(os.fspath, programs), os.environ.get("PATH", os.defpath)]),
        **dict.fromkeys(("HOME", "USERPROFILE"), os.fspath(home)),
        **native.home_variables(home),
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), os.fspath(temporary)),
        "DSH_TELEMETRY_DISABLED": "1",
        "DO_NOT_TRACK": "1",
    }


def installer_environment(network: Network, state: Path, *, retries: int = 0) -> dict[str, str]:
    """Return the additional variables for npm and pnpm, which keep their store and cache under `state`."""
    shared = {
        "update_notifier": "false",
        # The step is retried as a whole, where the retries can be recorded.
        "fetch_retries": str(retries),
        "fetch_retry_mintimeout": "500",
        "fetch_retry_maxtimeout": "2000",
    }
    pnpm = {"store_dir": f"{state}/store", "cache_dir": f"{state}/cache", "state_dir": f"{state}/state"}
    # pnpm 10 reads npm's prefix, and 11 and 12 only their own.
    env = {f"{prefix}_config_{key}": value for prefix in ("npm", "pnpm") for key, value in (shared | pnpm).items()}
    return {**network.env, **env, "npm_config_cache": f"{state}/npm"}


def machine_redactor(cache: Path) -> Redactor:
    places: dict[Path | None, str] = {
        # Both folders get one mark, so that a control cached under one TMPDIR reads the same under another.
        **dict.fromkeys((Path("/tmp"), Path(tempfile.gettempdir())), "<tmp>"),
        home_folder(): "<home>",
        Path(sys.base_prefix): "<python>",
        Path(sys.prefix): "<python>",
        Path(__file__).parent.parent: "<tool>",
        cache: "<cache>",
    }
    places.pop(Path("/usr"), None)
    paths = spelled({path: mark for path, mark in places.items() if path})
    return Redactor(paths, Network.of_variables().placeholders)
