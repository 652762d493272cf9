"""Find a secret in a text: whole, in another case, with its white space folded, or as the part that a cut has left."""

import functools
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import NamedTuple

from dsh_installcheck.bundle.spellings import folded_pattern, longest_word

SECRET = "<secret>"
SHORTEST_SECRET = 6
# A shorter start or end of a secret would be found by chance.
SHORTEST_PART = 8
MOST_BY_CHANCE = 4
PLAIN_WORD = re.compile(r"[A-Za-z]{1,15}")
# A text that was cut ends with its line, its quotes or an ellipsis. The cut may have split an escape or a character.
ENDS_HERE = re.compile(rb"""[ ?]*(?:%\w{0,2})?(?:\Z|[\r\n"'`\\<]|\.\.\.|\*\*|\xe2\x80\xa6|\xef\xbf\xbd)""")
BEGINS_HERE = re.compile(rb"""(?:\A|[\r\n"'`>]|\\[nr]|\.\.\.|\*\*|\xe2\x80\xa6|\xef\xbf\xbd) *\Z""")
# No spelling of a character has more bytes.
LONGEST_SPELLING = 28


class Span(NamedTuple):
    """A part of a text that a placeholder replaces."""

    start: int
    end: int
    mark: str
    is_path: bool = False


class Traces:
    def __init__(self, secret: str) -> None:
        self._secret = secret
        # In another case, a plain word is most likely some other use of that word.
        self._flags = 0 if PLAIN_WORD.fullmatch(secret) else re.IGNORECASE
        self._head, self._tail = secret[:SHORTEST_PART], secret[-SHORTEST_PART:]
        # A text with a trace of the secret has one of these words. Looking for them is much cheaper than a pattern.
        self.words = longest_word(self._head).lower(), longest_word(self._tail).lower()
        self._pattern = functools.cache(self._compile)

    def spans(self, data: bytes, mark: str, is_public: Callable[[str], bool]) -> Iterator[Span]:
        """Find the secret, which gets `mark`, and its parts."""
        whole = list(self._pattern(self._secret).finditer(data))
        for found in whole:
            text = found[0].decode(errors="replace")
            if text == self._secret or not is_public(text):
                yield Span(*found.span(), mark)
        heads = self._heads(data, {found.start() for found in whole})
        tails = self._tails(data, {found.end() for found in whole})
        for found in (*heads, *tails):
            text = found[0].decode(errors="replace")
            is_a_name = PLAIN_WORD.fullmatch(text) and _begins(data, found.start()) and _ends(data, found.end())
            if not (is_a_name or is_public(text)):
                yield Span(*found.span(), SECRET)

    def _heads(self, data: bytes, of_whole: set[int]) -> Iterator[re.Match[bytes]]:
        def head_at(start: int, length: int) -> re.Match[bytes] | None:
            return self._pattern(self._secret[:length]).match(data, start)

        for anchor in _overlapping(self._pattern(self._head), data):
            if anchor.start() not in of_whole:
                heads = self._longest(functools.partial(head_at, anchor.start()))
                yield from (one for one in heads if _ends(data, one.end()) and not one[0].endswith(b'"'))

    def _tails(self, data: bytes, of_whole: set[int]) -> Iterator[re.Match[bytes]]:
        def tail_at(end: int, length: int) -> re.Match[bytes] | None:
            earliest = max(0, end - length * LONGEST_SPELLING)
            return self._pattern(self._secret[-length:], rb"\Z").search(data, earliest, end)

        for anchor in _overlapping(self._pattern(self._tail), data):
            if anchor.end() not in of_whole:
                tails = self._longest(functools.partial(tail_at, anchor.end()))
                yield from (one for one in tails if _begins(data, one.start()) and not one[0].startswith(b'"'))

    def _longest(self, part: Callable[[int], re.Match[bytes] | None]) -> Iterator[re.Match[bytes]]:
        """Give the few longest parts that match. The secret may go on like what follows the cut, as with a dot."""
        lengths = range(SHORTEST_PART, len(self._secret))
        present = bisect_left(lengths, True, key=lambda length: part(length) is None)
        return filter(None, map(part, lengths[:present][-MOST_BY_CHANCE:]))

    def _compile(self, part: str, then: bytes = b"") -> re.Pattern[bytes]:
        return re.compile(folded_pattern(part) + then, self._flags)


@functools.lru_cache(maxsize=4096)
def traces_of(secret: str) -> Traces:
    return Traces(secret)


def _overlapping(pattern: re.Pattern[bytes], data: bytes) -> Iterator[re.Match[bytes]]:
    found = pattern.search(data)
    while found:
        yield found
        found = pattern.search(data, found.start() + 1)


def _begins(data: bytes, start: int) -> bool:
    return bool(BEGINS_HERE.search(data, max(0, start - 8), start))


def _ends(data: bytes, end: int) -> bool:
    return bool(ENDS_HERE.match(data, end))
