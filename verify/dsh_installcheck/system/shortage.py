"""Measure whether this machine is out of disk space, memory or file handles. A log may be about another machine."""

import errno
import shutil
import tempfile
from pathlib import Path

from dsh_installcheck.errors import EXHAUSTED

LEAST_FREE_BYTES = 4 * 1024 * 1024


def shortage_in(folder: Path, *, try_writing: bool = True) -> str:
    """Return the name of the error that writing to the folder gives or would soon give, such as ENOSPC."""
    try:
        # A quota, or a lack of inodes, does not show as free space.
        if try_writing:
            with tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
                trial.write(bytes(65536))
        return "ENOSPC" if shutil.disk_usage(folder).free < LEAST_FREE_BYTES else ""
    except OSError as error:
        return errno.errorcode[error.errno] if error.errno in EXHAUSTED else ""
