"""What the redactor knows of the user's own values: those of a user's patch, and those of a scenario's `env`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Protocol

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.traces import SECRET, SHORTEST_SECRET, Span
from dsh_installcheck.formats import user_patch
from dsh_installcheck.formats.composition import LAYER_HEADING
from dsh_installcheck.scenario.portable import HIDDEN_VALUE

SHORTEST = 3
# Any part of a value, as a message that masks the rest shows it. A plain word is no part of a key.
PIECE = re.compile(rb"(?=[A-Za-z]*[\d_-])[\w-]{8,}|[A-Za-z]{16,}")
# Words that the judge reads in the report or log of a failure. No control has them, so they are listed here.
VOCABULARY = """
mounted stalled settled observed active disabled failed pending loading completed error crashed endless asks blocked
natural forced lingering true false null Error TypeError ReferenceError SyntaxError failed to import apply loader entry
(waiting for services: skipping profile bundle disabling plugin row patch not found duplicate incompatible requirements
peerDependencies Cannot find module package does not provide an export named imported from is not a function
node_modules MISSING_CREDENTIAL INVALID_CREDENTIAL AUTH TRANSPORT TIMEOUT UNKNOWN fetch your value secret workspace
DSH_HOME CWD Failed to load plugins slot entry crashed in tool command route remote provider skill listener setting
start render uncaught loop hang memory worked covered replaced asks INVALID_TOOL_OUTPUT ENOENT applied
killed script data RangeError EADDRINUSE fatal
"""


class Sieve(Protocol):
    """For a home with the user's own data, too much of it to list: this lets through only what cannot be theirs."""

    def keeps(self, file: str) -> bool: ...

    def fields(self, table: dict[str, object]) -> dict[str, object]: ...

    def text(self, text: str) -> str: ...


class Private:
    """Each of the user's values has a numbered placeholder, so that different values still differ.

    A value that occurs in `public`, such as one of the host's own words, is kept: it is no secret, and the judge needs
    it.
    """

    def __init__(
        self,
        values: Iterable[str],
        public: Iterable[str] = (),
        folders: Mapping[Path, str] | None = None,
        sieve: Sieve | None = None,
    ) -> None:
        self.folders, self.sieve = {str(path): mark for path, mark in (folders or {}).items()}, sieve
        self._public = "\n".join([VOCABULARY, *public])
        parts = dict.fromkeys(part.strip() for value in values for part in (value, *value.splitlines()))
        self._marks = {part: numbered_mark(number) for number, part in enumerate(parts, 1)}
        self.hidden = [part for part in parts if len(part) >= SHORTEST and not self.is_public(part)]
        self.secrets = {part: self._marks[part] for part in self.hidden if len(part) >= SHORTEST_SECRET}
        self._joined = "\n".join(self.hidden).encode(errors="replace").lower()
        self._short = {
            part.encode(errors="replace"): self._marks[part] for part in self.hidden if part not in self.secrets
        }
        # After a colon, a number is a line of a stack or a port.
        self._short_pattern = re.compile(
            rb"(?<![A-Za-z0-9])(?!(?<=\w:)\d)(?:%b)(?![A-Za-z0-9])" % b"|".join(map(re.escape, self._short))
        )

    def is_public(self, text: str) -> bool:
        if text not in self._public or len(text) >= SHORTEST_SECRET:
            return text in self._public
        return bool(re.search(rf"(?<![A-Za-z0-9]){re.escape(text)}(?![A-Za-z0-9])", self._public))

    def spans(self, data: bytes) -> Iterator[Span]:
        """Find the words that are a short value, or a part of a long one."""
        if self._short:
            yield from (Span(*found.span(), self._short[found[0]]) for found in self._short_pattern.finditer(data))
        for found in PIECE.finditer(data):
            if found[0].lower() in self._joined and not self.is_public(found[0].decode()):
                yield Span(*found.span(), SECRET)

    def without_patched_values(self, dump: str) -> str:
        """Hide every value in the rows that a user's patch made or changed, even one that is short or folded."""
        pieces = LAYER_HEADING.split(dump)
        for place in range(1, len(pieces), 2):
            if user_patch.FILE in pieces[place]:
                pieces[place + 1] = user_patch.with_values_replaced(
                    pieces[place + 1], lambda value: self._marks.get(value.strip(), HIDDEN_VALUE)
                )
            pieces[place] = f"# == {pieces[place]}"
        return "".join(pieces)


def is_common(text: str) -> bool:
    return text in VOCABULARY


def numbered_mark(number: int) -> str:
    return f"{HIDDEN_VALUE[:-1]} {number}>"


def words_of_host(control: Journal) -> list[str]:
    """Return the output of a control that was given none of the user's values."""
    report = control.raw(layout.report_file(layout.BOOT))
    others = (report, control.raw(layout.JOURNAL), control.raw(f"{layout.FILES}.json"))
    return [control.stdout(layout.DUMP), *((data or b"").decode(errors="replace") for data in others)]
