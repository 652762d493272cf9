"""YAML as dsh reads it (JSON scalars and `!!js`), with line numbers and with limits."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from dsh_installcheck.errors import LimitError

DEPTH_LIMIT = 100
EXPANDED_LIMIT = 16 * 1024 * 1024
# Each value counts this many bytes in addition to its text, which limits the number of values.
VALUE_COST = 32
WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


class YamlSyntaxError(ValueError):
    pass


class Table(dict[str, Any]):
    line = 0


@dataclass(frozen=True)
class Js:
    """An expression that dsh evaluates at boot."""

    source: str


def parse_yaml(text: str, label: str) -> Any:
    # Events, not `compose`: libyaml's composer recurses in C, and deep nesting would crash the interpreter.
    events = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    try:
        return _Builder(events, label).document()
    except yaml.MarkedYAMLError as error:
        # libyaml reads ahead, and can reach a depth limit of its own before it gives the first event.
        if "nesting" in str(error.problem):
            raise _too_deep(label) from None
        where = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise YamlSyntaxError(f"{error.problem}{where}") from None
    except yaml.YAMLError as error:
        raise YamlSyntaxError(str(error).splitlines()[0]) from None


class _Builder:
    def __init__(self, events: Iterator[Any], label: str) -> None:
        self._events, self._label = events, label
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._size = 0
        self._deepest = 0

    def document(self) -> Any:
        values = [self._value(event, 1) for event in self._events if isinstance(event, yaml.NodeEvent)]
        if len(values) > 1:
            raise YamlSyntaxError("it holds more than one document")
        return values[0] if values else None

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise YamlSyntaxError(f"the alias *{event.anchor} has no finished anchor")
            value, size, height = self._anchors[event.anchor]
            self._count(size, depth + height)
            return value
        size_before, deepest_before, self._deepest = self._size, self._deepest, 0
        self._count(VALUE_COST + len(getattr(event, "value", "")), depth)
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = list(self._children(depth))
        else:
            items = list(self._children(depth))
            value = Table(zip(map(str, items[::2]), items[1::2], strict=True))
            value.line = event.start_mark.line + 1
        if event.anchor:
            self._anchors[event.anchor] = (value, self._size - size_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _children(self, depth: int) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield self._value(event, depth + 1)

    def _count(self, size: int, depth: int) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        if depth > DEPTH_LIMIT:
            raise _too_deep(self._label)
        if self._size > EXPANDED_LIMIT:
            raise LimitError(f"{self._label} expands past the limit of {EXPANDED_LIMIT // 2**20} MiB.")


def _too_deep(label: str) -> LimitError:
    return LimitError(f"{label} nests deeper than the limit of {DEPTH_LIMIT} levels.")


def _scalar(event: yaml.ScalarEvent) -> Any:
    text: str = event.value
    if event.tag == "tag:yaml.org,2002:js":
        return Js(text)
    if event.style or event.tag == "tag:yaml.org,2002:str":
        return text
    if text.lower() in WORDS and text in (text.lower(), text.upper(), text.capitalize()):
        return WORDS[text.lower()]
    return int(text) if re.fullmatch(r"[-+]?[0-9]{1,18}", text) else text
