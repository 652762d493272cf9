"""Take the user's own values out of a record: those of a user's patch, and those of a scenario's `env`."""

import json
import re
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
import yaml

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.encodings import encoded_forms, without_encoded
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.redaction import SECRET, SHORTEST_SECRET, Redactor
from dsh_installcheck.formats import user_patch
from dsh_installcheck.formats.composition import LAYER_HEADING
from dsh_installcheck.formats.node_json import decode_from_node
from dsh_installcheck.scenario.portable import HIDDEN_VALUE

SHORTEST = 3
# Parts of a value, as a message that cuts it short shows them. A plain word is no part of a key.
PIECE = re.compile(r"(?=[A-Za-z]*[\d_-])[\w-]{8,}|[A-Za-z]{16,}")
# Words that the judge reads in the report or log of a failure. No control has them, so they are listed here.
VOCABULARY = """
mounted stalled settled observed active disabled failed pending loading completed error crashed endless asks blocked
natural forced lingering true false null Error TypeError ReferenceError SyntaxError failed to import apply loader entry
(waiting for services: skipping profile bundle disabling plugin row patch not found duplicate incompatible requirements
peerDependencies Cannot find module package does not provide an export named imported from is not a function
node_modules MISSING_CREDENTIAL INVALID_CREDENTIAL AUTH TRANSPORT TIMEOUT UNKNOWN fetch your value secret workspace
DSH_HOME CWD Failed to load plugins slot entry crashed in tool command route remote provider skill listener setting
start render uncaught loop hang memory worked covered replaced asks INVALID_TOOL_OUTPUT ENOENT applied
"""
# In these tables, a plugin chose the keys. In other tables, a key that looks like a field name is kept.
TABLES_OF_NAMES = ("services", "tried", "members", "summary")
FIELD = re.compile(r"[a-z][A-Za-z_]{0,19}")


class Scrubber:
    """Replaces each of the user's values with a numbered placeholder, so that different values still differ.

    A value that occurs in `public`, such as one of the host's own words, is kept: it is no secret, and the judge needs
    it.
    """

    def __init__(
        self, values: Iterable[str], public: Iterable[str] = (), paths: Mapping[Path, str] | None = None
    ) -> None:
        self._public = "\n".join([VOCABULARY, *public])
        parts = dict.fromkeys(part.strip() for value in values for part in (value, *value.splitlines()))
        self._marks = {part: numbered_mark(number) for number, part in enumerate(parts, 1)}
        self.hidden = [part for part in parts if len(part) >= SHORTEST and not self._is_public(part)]
        self._joined = "\n".join(self.hidden)
        long = {part: self._marks[part] for part in self.hidden if len(part) >= SHORTEST_SECRET}
        self.hides_secrets = bool(long)
        self._encoded = {form for part in long for form in encoded_forms(part)}
        self._redact = Redactor({str(path): mark for path, mark in (paths or {}).items()}, long)
        short = "|".join(re.escape(part) for part in self.hidden if part not in long)
        # After a colon, a number is a line of a stack or a port.
        self._short = re.compile(rf"(?<![A-Za-z0-9])(?!(?<=\w:)\d)(?:{short})(?![A-Za-z0-9])") if short else None

    def _is_public(self, text: str) -> bool:
        if text not in self._public or len(text) >= SHORTEST_SECRET:
            return text in self._public
        return bool(re.search(rf"(?<![A-Za-z0-9]){re.escape(text)}(?![A-Za-z0-9])", self._public))

    def text(self, text: str) -> str:
        def piece(found: re.Match[str]) -> str:
            return SECRET if found[0] in self._joined and not self._is_public(found[0]) else found[0]

        text = without_encoded(self._redact.text(text).encode(), self._encoded, SECRET.encode()).decode()
        text = self._short.sub(lambda found: self._marks[found[0]], text) if self._short else text
        return PIECE.sub(piece, text)

    def data(self, value: object, *, kept: Container[str] = (), named: bool = False) -> object:
        """Scrub JSON data, except for the values under the keys in `kept`."""
        if isinstance(value, dict):
            return {
                key if FIELD.fullmatch(key) and not named else self.text(key): (
                    item if key in kept else self.data(item, kept=kept, named=key in TABLES_OF_NAMES)
                )
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.data(item, kept=kept) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def files(self, files: Mapping[str, bytes]) -> dict[str, bytes]:
        """Scrub each file. A picture cannot be scrubbed, so it is left out if it could show a secret."""
        cleaned = {name: self._file(name, data) for name, data in files.items()}
        return {name: data for name, data in cleaned.items() if data is not None}

    def _file(self, name: str, data: bytes) -> bytes | None:
        text = data.decode(errors="replace")
        if name.endswith(layout.PICTURES) or "\0" in text[:1000]:
            return self._binary(name, data)
        with suppress(ValueError, msgspec.DecodeError, RecursionError, AttributeError, yaml.YAMLError):
            if name.endswith(".json"):
                kept = ["name"] if name == layout.JOURNAL else []
                return json.dumps(self.data(decode_from_node(text.encode(), object), kept=kept), indent=1).encode()
            if layout.is_dump(name) and name.endswith(".stdout"):
                return self._dump(text).encode()
        text = self.text(text)
        return (re.sub(r"<(?=your value|secret>)", "&lt;", text) if name.endswith(".xml") else text).encode()

    def _binary(self, name: str, data: bytes) -> bytes | None:
        if name.endswith((".stdout", ".stderr")):
            return self.text(data.decode(errors="replace")).encode()
        return None if self.hides_secrets else data

    def _dump(self, text: str) -> str:
        """Hide every value in the rows that a user's patch made or changed, even one that is short or folded."""
        pieces = LAYER_HEADING.split(text)
        for place in range(1, len(pieces), 2):
            if user_patch.FILE in pieces[place]:
                pieces[place + 1] = user_patch.with_values_replaced(
                    pieces[place + 1], lambda value: self._marks.get(value.strip(), HIDDEN_VALUE)
                )
            pieces[place] = f"# == {pieces[place]}"
        return "".join(pieces)


def numbered_mark(number: int) -> str:
    return f"{HIDDEN_VALUE[:-1]} {number}>"


def words_of_host(control: Journal) -> list[str]:
    """Return the output of a control that was given none of the user's values."""
    report = control.raw(layout.report_file(layout.BOOT))
    others = (report, control.raw(layout.JOURNAL), control.raw(f"{layout.FILES}.json"))
    return [control.stdout(layout.DUMP), *((data or b"").decode(errors="replace") for data in others)]
