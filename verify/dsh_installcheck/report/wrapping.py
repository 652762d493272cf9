"""Wrap long lines on a terminal. A pipe gets them whole."""

import shutil
import sys
import textwrap


def print_wrapped(line: str) -> None:
    """Print a line, and break it only at spaces, so that a path or an address can still be copied."""
    if not (sys.stdout.isatty() and line):
        print(line)
        return
    indent = " " * (len(line) - len(line.lstrip(" *")))
    width = max(shutil.get_terminal_size().columns, 40)
    more = indent if line.startswith("*") or not indent else f"{indent}  "
    print(textwrap.fill(line, width, subsequent_indent=more, break_long_words=False, break_on_hyphens=False))
