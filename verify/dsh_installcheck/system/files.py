"""Changing one of the user's files."""

import shutil
from pathlib import Path


def replace_file(path: Path, content: bytes) -> None:
    """All or nothing, so that a full disk loses nothing. A link stays a link, and the mode stays."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.draft")
    try:
        draft.write_bytes(content)
        shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
