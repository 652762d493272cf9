"""Treat file names as UTF-8 whatever the locale says, as Node, npm and tarballs do."""

import locale
import os
import sys


def restart_in_utf8_mode() -> None:
    """Restart Python in UTF-8 mode if needed, since it chooses the encoding of names and arguments as it starts."""
    if sys.getfilesystemencoding() != "utf-8" and os.name == "posix" and not sys.flags.utf8_mode:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def terminal_encoding() -> str:
    if sys.platform == "win32":
        return "utf-8"
    return locale.nl_langinfo(locale.CODESET)


def readable(path: os.PathLike[str] | str) -> str:
    """A path as text that JSON can hold."""
    return os.fsencode(path).decode(errors="replace")
