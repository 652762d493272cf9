"""Keep only plain words of what a user's plugins printed, since an encoded secret cannot be recognised."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from dsh_installcheck.bundle.redaction import SHORTEST_SECRET
from dsh_installcheck.bundle.scrubbing import Scrubber

LEFT_OUT = "<left out {}>"
TOKEN = re.compile(r"[A-Za-z0-9]+")
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
LONGEST_WORD, LONGEST_NUMBER, LONGEST_OTHER = 15, 5, 4
# This matches text that is spelled out as single bytes or letters.
SPELLED_OUT = re.compile(
    r"(?<![A-Za-z0-9])(?:[A-Za-z0-9]{1,2}|\d{3})([\s,;:|-]+)(?:(?:[A-Za-z0-9]{1,2}|\d{3})\1){5,}\w{1,3}"
)


class PlainWords(Scrubber):
    """A scrubber that keeps only plain words. It numbers what it leaves out, so that distinct ids stay distinct."""

    def __init__(self, values: Sequence[str], public: Sequence[str], paths: Mapping[Path, str]) -> None:
        super().__init__([*values, *(value[::-1] for value in values if len(value) >= SHORTEST_SECRET)], public, paths)
        self._known = {token for text in public for token in TOKEN.findall(text)}
        self._numbers: dict[str, int] = {}

    def text(self, text: str) -> str:
        text = SPELLED_OUT.sub(lambda found: self._left_out(found[0]), super().text(text))
        return TOKEN.sub(lambda found: found[0] if self._is_plain(found[0]) else self._left_out(found[0]), text)

    def _is_plain(self, token: str) -> bool:
        if token in self._known or len(token) <= (LONGEST_NUMBER if token.isdigit() else LONGEST_OTHER):
            return True
        name = re.sub(r"\d{1,2}$", "", token)
        words = WORD.findall(name)
        # Encoded text changes its case far more often than a name does.
        return name.isalpha() and max(map(len, words)) <= LONGEST_WORD and len(name) >= 3 * len(words)

    def _left_out(self, text: str) -> str:
        return LEFT_OUT.format(self._numbers.setdefault(text, len(self._numbers) + 1))
