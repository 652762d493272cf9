"""How much of the machine one command may take."""

import math
import os
from contextlib import suppress
from dataclasses import dataclass

from dsh_installcheck.errors import InputError

GB = 2**30
MEMORY_SETTING, DISK_SETTING = "DSH_INSTALLCHECK_MEMORY_GB", "DSH_INSTALLCHECK_DISK_GB"
DEFAULT_GB = 4
MOST_PROCESSES = 512


@dataclass(frozen=True)
class Limits:
    """Both are in bytes. Address space is not limited, since V8, WebAssembly and Chromium reserve terabytes of it."""

    memory: int
    disk: int

    @classmethod
    def chosen(cls) -> "Limits":
        return cls(_setting(MEMORY_SETTING), _setting(DISK_SETTING))


def _setting(name: str) -> int:
    with suppress(ValueError):
        gigabytes = float(os.environ.get(name) or DEFAULT_GB)
        if math.isfinite(gigabytes) and gigabytes >= 0.01:
            return round(gigabytes * GB)
    raise InputError(f"{name} must be a number of gigabytes, such as 8, and at least 0.01.")
