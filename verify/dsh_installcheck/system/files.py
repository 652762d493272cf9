"""Changing one of the user's files."""

import shutil
from pathlib import Path


def replace_file(path: Path, content: bytes) -> None:
    """Replace a file atomically, so that a full disk loses nothing. A link stays a link, and the mode is kept."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.draft")
    try:
        draft.write_bytes(content)
        shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
