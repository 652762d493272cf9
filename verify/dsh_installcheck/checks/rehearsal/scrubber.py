"""Take the values of the user's patches out of what a trial recorded."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from dsh_installcheck.bundle.recorder import Files
from dsh_installcheck.bundle.redaction import SECRET, SHORTEST_SECRET, Redactor

MARK = "<your value>"
SHORTEST = 3
# Parts of a value, as a message that cuts it short shows them. A plain word is no part of a key.
PIECE = re.compile(r"(?=[A-Za-z]*[\d_-])[\w-]{8,}|[A-Za-z]{16,}")
# What the judge reads in a report or a log that went wrong, and so in no control.
VOCABULARY = """
mounted stalled settled observed active disabled failed pending loading completed error crashed endless asks blocked
true false null Error TypeError ReferenceError SyntaxError failed to import apply loader entry (waiting for services:
skipping profile bundle disabling plugin row patch not found duplicate incompatible requirements peerDependencies
Cannot find module package does not provide an export named imported from is not a function node_modules
MISSING_CREDENTIAL INVALID_CREDENTIAL AUTH TRANSPORT TIMEOUT UNKNOWN fetch api key token
"""


class Scrubber:
    """A value that is `public`, such as a word of the host's own, tells nothing and is needed to judge."""

    def __init__(self, values: Iterable[str], public: Iterable[str], paths: Mapping[Path, str]) -> None:
        self._public = "\n".join([VOCABULARY, *public])
        parts = {part.strip() for value in values for part in (value, *value.splitlines())}
        private = {part for part in parts if len(part) >= SHORTEST and not self._is_public(part)}
        self._all = "\n".join(private)
        long = {part: MARK for part in private if len(part) >= SHORTEST_SECRET}
        self._redact = Redactor({str(path): mark for path, mark in paths.items()}, long)
        short = "|".join(map(re.escape, private - long.keys()))
        self._short = re.compile(rf"(?<![A-Za-z0-9])(?:{short})(?![A-Za-z0-9])") if short else None

    def _is_public(self, text: str) -> bool:
        return text in self._public and bool(re.search(rf"(?<!\w){re.escape(text)}(?!\w)", self._public))

    def text(self, text: str) -> str:
        text = self._redact.text(text)
        text = self._short.sub(MARK, text) if self._short else text
        return PIECE.sub(
            lambda found: SECRET if found[0] in self._all and not self._is_public(found[0]) else found[0], text
        )

    def files(self, files: Files) -> Files:
        return {name: self._file(name, data) for name, data in files.items()}

    def _file(self, name: str, data: bytes) -> bytes:
        text = data.decode(errors="replace")
        if not name.endswith(".json"):
            return self.text(text).encode()
        try:
            return json.dumps(self._data(json.loads(text))).encode()
        except (ValueError, RecursionError):
            return b""

    def _data(self, value: object, *, named: bool = False) -> object:
        if isinstance(value, dict):
            # The keys of these two tables are names that a plugin chose, and the others are the record's own.
            return {
                self.text(key) if named else key: self._data(item, named=key in ("services", "tried"))
                for key, item in value.items()
            }
        if isinstance(value, list):
            return list(map(self._data, value))
        return self.text(value) if isinstance(value, str) else value
