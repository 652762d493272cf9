"""A command as the user's shell wants it."""

import shlex
import sys
from collections.abc import Mapping, Sequence


def command_line(argv: Sequence[str], variables: Mapping[str, str]) -> str:
    """For a POSIX shell, and on Windows for PowerShell."""
    if sys.platform != "win32":
        return " ".join([*(f"{name}={shlex.quote(value)}" for name, value in variables.items()), shlex.join(argv)])
    settings = "".join(f"$env:{name} = {_quoted(value)}; " for name, value in variables.items())
    words = (word if shlex.quote(word) == word and not word.startswith("@") else _quoted(word) for word in argv)
    return f"{settings}& {' '.join(words)}"


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
