"""The lines of a plugin's source around a finding's place."""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from dsh_installcheck.formats.archive import MIB, archive_files
from dsh_installcheck.formats.messages import plain

AROUND, WIDTH, FILE_LIMIT = 2, 160, 32 * MIB
SOURCE_SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte")


def lines_at(place: str, tarball: Path, folder: Path | None) -> list[str]:
    """Quote a place such as src/panel.tsx:41, from the tarball, a source map in it, or the plugin's folder."""
    name, _, line = place.rpartition(":")
    lines = re.split(r"\r\n?|\n", next(_texts_of(name, tarball, folder), ""))
    # A line of minified code tells nothing.
    if not (line.isdecimal() and 0 < (number := int(line)) <= len(lines) and 0 < len(lines[number - 1]) <= 5 * WIDTH):
        return []
    shown = range(max(1, number - AROUND), min(len(lines), number + AROUND) + 1)
    width = len(str(shown[-1]))
    return [
        f"{'>' if at == number else ' '} {at:{width}} | {plain(lines[at - 1].expandtabs(2))[:WIDTH]}".rstrip()
        for at in shown
    ]


def _texts_of(name: str, tarball: Path, folder: Path | None) -> Iterator[str]:
    for _, packed, size, content in archive_files(tarball, tarball.name):
        if packed == name and size <= FILE_LIMIT:
            yield content.read().decode("utf-8-sig", "replace")
        elif packed.endswith(".map") and size <= FILE_LIMIT:
            yield from _in_map(name, packed, content.read())
    # A source map is the plugin's own text, and must not lead to another of the user's files.
    path = folder and (folder / name).resolve()
    if folder and path and path.is_relative_to(folder.resolve()) and path.suffix in SOURCE_SUFFIXES and path.is_file():
        yield path.read_text("utf-8-sig", "replace")


def _in_map(name: str, file: str, data: bytes) -> list[str]:
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        found = json.loads(data)
        sources = (unquote(str(source).partition("?")[0]).replace("\\", "/") for source in found["sources"])
        paths = (posixpath.normpath(f"/{posixpath.dirname(file)}/{source}") for source in sources)
        pairs = [
            (path, text) for path, text in zip(paths, found["sourcesContent"], strict=True) if isinstance(text, str)
        ]
        return [text for path, text in sorted(pairs, key=lambda pair: len(pair[0])) if path.endswith(f"/{name}")]
    return []
