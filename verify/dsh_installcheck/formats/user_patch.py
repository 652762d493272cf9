"""A user's cordis.patch.yml, entry by entry. Its values may be secrets, so no message here quotes it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.patch import Patch, read_entry
from dsh_installcheck.formats.userfiles import read_text
from dsh_installcheck.formats.yamltree import YamlSyntaxError, parse_yaml

FILE = "cordis.patch.yml"


@dataclass(frozen=True)
class Entry:
    first_line: int
    last_line: int
    patch: Patch


@dataclass(frozen=True)
class UserPatch:
    text: str
    entries: list[Entry]
    # Each scalar, as written, and each comment, but for the ids and names of rows.
    values: list[str]

    def only(self, lines: Collection[int]) -> str:
        """With the entries that start on these lines. An anchor moves to the first entry that is left."""
        if all(entry.first_line in lines for entry in self.entries):
            return self.text
        root = _composed(self.text)
        root.value = [node for node in root.value if node.start_mark.line + 1 in lines]
        return str(yaml.serialize(root, Dumper=yaml.BaseDumper, allow_unicode=True))


def read_user_patch(path: Path, label: str) -> UserPatch:
    text = read_text(path)
    try:
        # This reader has the limits that make it safe to compose.
        data = parse_yaml(text, str(path))
        if not isinstance(data, list | None):
            raise YamlSyntaxError
        nodes = _composed(text).value if data else []
        entries = [
            Entry(node.start_mark.line + 1, _last_line(node, text), read_entry(entry, label))
            for entry, node in zip(data or [], nodes, strict=True)
        ]
    except (YamlSyntaxError, yaml.YAMLError) as error:
        line = re.search(r" at line \d+", str(error))
        raise InputError(f"{path} is not a YAML list of patch entries{line[0] if line else ''}.") from None
    comments = re.findall(r"(?:^|\s)#+\s*(.+)", text)
    return UserPatch(text, entries, [*(value for node in nodes for value in _of_row(node)), *comments])


def _composed(text: str) -> Any:
    return yaml.compose(text, yaml.BaseLoader)


def _last_line(node: Any, text: str) -> int:
    """A block ends where the next thing starts, after any comments."""
    lines = text[: node.end_mark.index].splitlines()
    while lines and (not lines[-1].strip() or lines[-1].lstrip().startswith("#")):
        lines.pop()
    return len(lines)


def _of_row(node: Any) -> Iterator[str]:
    if not isinstance(node, yaml.MappingNode):
        yield from _scalars(node)
        return
    is_group = any(
        (key.value, value.value) in (("name", "cordis:group"), ("group", "true")) for key, value in node.value
    )
    for key, value in node.value:
        if isinstance(value, yaml.SequenceNode) and (key.value == "insert" or (is_group and key.value == "config")):
            yield from (found for row in value.value for found in _of_row(row))
        elif key.value not in ("id", "name") or not isinstance(value, yaml.ScalarNode):
            yield from _scalars(value)


def _scalars(node: Any) -> Iterator[str]:
    if isinstance(node, yaml.ScalarNode):
        yield node.value
        if node.tag.endswith(":js"):
            yield from (found[1] for found in re.findall(r"""(['"`])(.+?)\1""", node.value))
    else:
        for child in node.value:
            yield from _scalars(child[1] if isinstance(child, tuple) else child)
