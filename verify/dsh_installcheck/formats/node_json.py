"""Decode JSON that Node wrote. Its strings can hold half of a surrogate pair, which is not valid Unicode."""

import re
from typing import TypeVar

import msgspec

T = TypeVar("T")
ESCAPE = re.compile(rb"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)", re.IGNORECASE)


def decode_from_node(data: bytes, kind: type[T]) -> T:
    if b"\\ud" in data:
        data = ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], data)
    return msgspec.json.decode(data, type=kind)
