"""Patterns for a text as logs, JSON, XML, shells and URLs spell it.

Encoders disagree about which characters they escape, so each character may stand in any of its forms.
"""

import functools
import json
import os
import re
from contextlib import suppress

# A colour code, an escaped line end or an escaped slash may stand right before a path, and ends in a letter.
PATH_START = rb"(?:(?<![\w>-])|(?<=\\[nrt])|(?<=\dm)|(?<=%[0-9A-Fa-f]{2})|(?<=%25[0-9A-Fa-f]{2}))"
PATH_END = rb"(?![\w-])"
WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\")
WINDOWS_SEPARATOR = rb"(?:\\?/|\\{1,4}|%(?:25)?(?i:2F|5C))"
WHITE_SPACE = " \t\r\n"
ENTITIES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos"}


def longest_word(text: str) -> bytes:
    """Return a part of the text that no encoder escapes. Looking for it is cheaper than compiling a pattern."""
    words = re.findall("[A-Za-z0-9]+", text[2:] if WINDOWS_PATH.match(text) else text)
    return str(max(words, key=len, default="")).encode()


@functools.lru_cache(maxsize=256)
def text_pattern(text: str) -> re.Pattern[bytes]:
    return re.compile(b"".join(_character(letter, first=place == 0) for place, letter in enumerate(text)))


def folded_pattern(text: str) -> bytes:
    """Give a pattern for a text in which any white space may stand for any other, as after a page has folded it."""
    space = b"(?:%b)+" % b"|".join(_character(letter, first=False) for letter in WHITE_SPACE)
    first, *others = re.split(f"[{WHITE_SPACE}]+", text.strip(WHITE_SPACE))
    words = [b"".join(_character(letter, first=False) for letter in word) for word in others]
    return space.join([text_pattern(first).pattern, *words])


@functools.lru_cache(maxsize=256)
def path_pattern(path: str) -> re.Pattern[bytes]:
    if not WINDOWS_PATH.match(path):
        return re.compile(PATH_START + text_pattern(path).pattern + PATH_END)
    parts = [WINDOWS_SEPARATOR if letter in "\\/" else _character(letter, first=False) for letter in path]
    # Programs change the case of a drive letter.
    return re.compile(PATH_START + b"(?i:%b)" % parts[0] + b"".join(parts[1:]) + PATH_END)


@functools.cache
def _character(letter: str, *, first: bool) -> bytes:
    if letter.isascii() and letter.isalnum():
        return letter.encode()
    raws = {letter.encode(errors="surrogateescape")}
    with suppress(UnicodeError):
        raws.add(os.fsencode(letter))
    # A byte that is not UTF-8 comes out of Node as the replacement character.
    raws |= {"\ufffd".encode()} if "\udc80" <= letter <= "\udcff" else set()
    # A backslash before the first character belongs to the text before it.
    forms = [(b"" if first else rb"\\{0,3}") + re.escape(raw) for raw in sorted(raws)]
    forms += [b"".join(b"%%(?:25)?(?i:%02X)" % byte for byte in raw) for raw in sorted(raws)]
    if (escaped := json.dumps(letter)[1:-1]) != letter:
        forms.insert(0, b"(?i:%b)" % escaped.encode().replace(b"\\", rb"\\{1,2}"))
    if letter in ENTITIES:
        forms.insert(0, b"&(?:%b|#0*%d|#x%x);" % (ENTITIES[letter].encode(), ord(letter), ord(letter)))
    forms += {" ": [rb"\+"], "'": [rb"'\\''", b"'\"'\"'", b"''"]}.get(letter, [])
    return b"(?:%b)" % b"|".join(forms)
