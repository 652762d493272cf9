"""The words of the user's settings, data and conversations, none of which may reach a record."""

import gzip
import os
import re
import string
import zlib
from contextlib import suppress
from pathlib import Path

import zstandard

from dsh_installcheck.formats.archive import archive_files
from dsh_installcheck.rehearsal.sample import TEXT_LIMIT, read_log
from dsh_installcheck.rehearsal.snapshot import SCRIPTS

OF_WORDS = (string.ascii_letters + string.digits).encode()
TO_WORDS = bytes(byte if byte in OF_WORDS else ord(" ") for byte in range(256))
# In JSON, the letter of an escape would otherwise join the word that follows it.
ESCAPE = re.compile(rb"\\(?:u[\da-fA-F]{4}|[nrtbf\\])")


def words_below(folder: Path) -> set[bytes]:
    """Collect the words of each file and of its path, in lower case."""
    words = set[bytes]()
    for path in folder.rglob("*"):
        text = os.fsencode(path.relative_to(folder)) + b" " + (_content(path) if path.is_file() else b"")
        for form in (text, ESCAPE.sub(b" ", text)) if b"\\" in text else (text,):
            words.update(form.lower().translate(TO_WORDS).split())
    return words


def code_in(tarball: Path) -> bytes:
    """Return a plugin's scripts as one text, in lower case. A phrase that stands there is not the user's."""
    scripts = (content.read() for _, name, _, content in archive_files(tarball, tarball.name) if name.endswith(SCRIPTS))
    return b"\n".join(scripts).lower()


def _content(path: Path) -> bytes:
    with suppress(OSError, EOFError, zlib.error, zstandard.ZstdError):
        if path.suffix == ".gz":
            with gzip.open(path) as stream:
                return stream.read(TEXT_LIMIT)
        return read_log(path)
    return path.read_bytes()
