"""Measure whether the machine has run out, since a log can say so of any machine."""

import errno
import shutil
import tempfile
from pathlib import Path

from dsh_installcheck.errors import EXHAUSTED

LEAST_FREE_BYTES = 4 * 1024 * 1024


def shortage_in(folder: Path, *, try_writing: bool = True) -> str:
    """The name of the error that writing there gives, or would soon give."""
    try:
        # A quota, or a lack of inodes, does not show as free space.
        if try_writing:
            with tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
                trial.write(bytes(65536))
        return "ENOSPC" if shutil.disk_usage(folder).free < LEAST_FREE_BYTES else ""
    except OSError as error:
        return errno.errorcode[error.errno] if error.errno in EXHAUSTED else ""
