"""Standard output and standard error, whatever they are connected to."""

import io
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

from dsh_installcheck.system.encoding import terminal_encoding

# GitHub Actions takes a log line for a command if it starts with :: after any white space, or holds ##[ anywhere.
LINE_COMMAND = re.compile(r"(^|[\r\n])([^\S\r\n]*):(?=:)")


class LogSafe:
    """A stream that keeps a plugin's text from becoming a GitHub Actions command. All printed text passes through."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._line_so_far = stream, ""

    def write(self, text: str) -> int:
        # A command can arrive in pieces. The space goes before its last character, which is not yet written.
        # Jinja gives a subclass of str whose + escapes the other operand, so `join` is needed.
        whole = LINE_COMMAND.sub(r"\1\2: ", "".join((self._line_so_far, text))).replace("##[", "## [")
        self._stream.write(whole[len(self._line_so_far) :])
        line = whole[max(whole.rfind("\n"), whole.rfind("\r")) + 1 :].lstrip()
        self._line_so_far = line if len(line) < 3 else f"x{line[-2:]}"
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def standard_streams() -> Iterator[None]:
    with ExitStack() as stack:
        for given, redirect in ((sys.stdout, redirect_stdout), (sys.stderr, redirect_stderr)):
            # Python gives None for a stream that was closed before it started.
            stream = given or stack.enter_context(open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123
            if isinstance(stream, io.TextIOWrapper):
                # A terminal shows its own encoding. Files and programs get UTF-8.
                stream.reconfigure(
                    encoding=terminal_encoding() if stream.isatty() else "utf-8", errors="backslashreplace"
                )
            stack.enter_context(redirect(cast(TextIO, LogSafe(stream))))
        yield


def print_data(document: bytes) -> None:
    """Print a JSON document. Escaping ##[ keeps its values exact, and no line of JSON can start with a colon."""
    sys.stdout.flush()
    sys.stdout.buffer.write(document.replace(b"##[", b"#\\u0023["))
