"""Set one member of a JSON document, and leave every other byte as its author wrote it."""

import json
import re
from collections.abc import Sequence
from typing import Any

SPACE = re.compile(r"[\s\ufeff]*")
_decoder = json.JSONDecoder()


def set_member(text: str, path: Sequence[str], value: Any) -> str:
    start = _skip(text, 0)
    for depth, key in enumerate(path):
        members, close = _members(text, start)
        nested = value
        for name in reversed(path[depth + 1 :]):
            nested = {name: nested}
        if key not in members:
            return _append(text, start, close, members, key, nested)
        start, end = members[key]
        if depth == len(path) - 1 or text[start] != "{":
            return text[:start] + _written(text, nested, _margin(text, start)) + text[end:]
    raise ValueError("the path is empty")


def _skip(text: str, position: int) -> int:
    match = SPACE.match(text, position)
    return match.end() if match else position


def _members(text: str, start: int) -> tuple[dict[str, tuple[int, int]], int]:
    """The span of each value of the object at `start`, and the place of its closing brace."""
    members, position = {}, _skip(text, start + 1)
    while text[position] != "}":
        key, position = _decoder.raw_decode(text, position)
        value_start = _skip(text, _skip(text, position) + 1)
        members[key] = (value_start, _decoder.raw_decode(text, value_start)[1])
        position = _skip(text, members[key][1])
        position = _skip(text, position + 1) if text[position] == "," else position
    return members, position


def _append(text: str, start: int, close: int, members: dict[str, tuple[int, int]], key: str, value: Any) -> str:
    if not members:
        return text[:start] + _written(text, {key: value}, _margin(text, start)) + text[close + 1 :]
    last = max(end for _, end in members.values())
    first = _skip(text, start + 1)
    gap = text[start + 1 : first]
    if "\n" in gap:
        member = (
            f"{_line_end(text)}{_margin(text, first)}{json.dumps(key)}: {_written(text, value, _margin(text, first))}"
        )
    else:
        member = f" {json.dumps(key)}: {json.dumps(value)}"
    return f"{text[:last]},{member}{text[last:]}"


def _written(text: str, value: Any, margin: str) -> str:
    indent = re.search(r'\n([ \t]+)"', text)
    return json.dumps(value, indent=indent and indent[1]).replace("\n", _line_end(text) + margin)


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
