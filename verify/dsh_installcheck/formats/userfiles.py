"""Text and TOML files as users save them."""

import re
from pathlib import Path
from typing import Any

from dsh_installcheck.errors import InputError, LimitError

TEXT_LIMIT = 16 * 1024 * 1024


def read_text(path: Path, limit: int = TEXT_LIMIT) -> str:
    try:
        with path.open("rb") as stream:
            raw = stream.read(limit + 1)
        if len(raw) > limit:
            raise LimitError(f"{path} is past the limit of {limit // 2**20} MiB.")
        text = raw.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = "\0"
    # UTF-16 without a byte order mark decodes as UTF-8, with a NUL in every other place.
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8.")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    try:
        import tomli
    except ImportError:  # A noxfile lists its sessions before this package's dependencies are installed.
        import tomllib as tomli  # type: ignore[no-redef]

    lines = re.split(r"\r\n|\r|\n", read_text(path))
    if not any(map(str.strip, lines)):
        raise InputError(f"{path} is empty.")
    try:
        return tomli.loads("\n".join(lines))
    except (tomli.TOMLDecodeError, RecursionError) as error:
        # In its escaped form, the line shows a no-break space or a curly quote for what it is.
        line = re.search(r"at line (\d+)", str(error))
        quoted = f": {lines[int(line[1]) - 1][:100]!a}" if line else ""
        raise InputError(f"{path} is not valid TOML: {error}{quoted}.") from None
