"""A user's cordis.patch.yml, entry by entry. Its values may be secrets, so no message here quotes it."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.patch import Patch, read_entry
from dsh_installcheck.formats.secrets import with_stand_ins
from dsh_installcheck.formats.userfiles import read_text
from dsh_installcheck.formats.yamltree import WORDS, YamlSyntaxError, parse_yaml

FILE = "cordis.patch.yml"
QUOTED = re.compile(r"""(['"`])(.+?)\1""")


@dataclass(frozen=True)
class Entry:
    first_line: int
    last_line: int
    patch: Patch
    has_secret: bool


@dataclass(frozen=True)
class UserPatch:
    text: str
    entries: list[Entry]
    # Each comment and each scalar as written, except for the ids and names of rows.
    values: list[str]

    def only(self, lines: Collection[int]) -> str:
        """The entries that start on these lines, without comments, and with a stand-in for each secret."""
        if not self.entries:
            return "[]\n"
        root = _composed(self.text)
        root.value = [node for node in root.value if node.start_mark.line + 1 in lines]
        for key, node in (pair for entry in root.value for pair in _row_scalars(entry)):
            node.value = _without_secrets(key, node)
        return str(yaml.serialize(root, Dumper=yaml.BaseDumper, allow_unicode=True))

    def corrected(self, without: Collection[int], added: Sequence[str]) -> str:
        """Leave out the entries that start on some lines, and add others. All else stays as the user wrote it."""
        root = _composed(self.text if self.entries else "[]")
        kept = [node for node in root.value if node.start_mark.line + 1 not in without]
        root.value, root.flow_style = [*kept, *(_composed(line).value[0] for line in added)], False
        meant = str(yaml.serialize(root, Dumper=yaml.BaseDumper, allow_unicode=True))
        gone = {
            n for one in self.entries if one.first_line in without for n in range(one.first_line, one.last_line + 1)
        }
        lines = [line for n, line in enumerate(self.text.splitlines(), 1) if n not in gone and line.strip() != "[]"]
        newline = "\r\n" if "\r\n" in self.text else "\n"
        edited = newline.join([*lines, *added, *["[]"] * (not root.value), ""])
        # Entries that share a line, or an anchor, cannot be taken out by lines. Such a file loses its comments.
        with suppress(yaml.YAMLError):
            if yaml.load(edited, yaml.BaseLoader) == yaml.load(meant, yaml.BaseLoader):
                return edited
        return meant


def read_user_patch(path: Path, label: str) -> UserPatch:
    return parse_user_patch(read_text(path), label, str(path))


def parse_user_patch(text: str, label: str, path: str) -> UserPatch:
    try:
        # `parse_yaml` comes first, since its limits make the text safe for `yaml.compose`.
        data = parse_yaml(text, path)
        if not isinstance(data, list | None):
            raise YamlSyntaxError
        nodes = _composed(text).value if data else []
        entries = [
            Entry(node.start_mark.line + 1, _last_line(node, text), read_entry(entry, label), _has_secret(node))
            for entry, node in zip(data or [], nodes, strict=True)
        ]
    except (YamlSyntaxError, yaml.YAMLError) as error:
        line = re.search(r" at line \d+", str(error))
        raise InputError(f"{path} is not a YAML list of patch entries{line[0] if line else ''}.") from None
    comments = re.findall(r"(?:^|\s)#+\s*(.+)", text)
    return UserPatch(
        text,
        entries,
        [*(text for node in nodes for _, value in _row_scalars(node) for text in _texts(value)), *comments],
    )


def with_values_replaced(rows: str, replace: Callable[[str], str]) -> str:
    """Replace each value in a YAML list of rows, except true, false and null. All other text stays as written."""
    root = _composed(rows)
    values = {node.start_mark.index: node for row in (root.value if root else ()) for _, node in _row_scalars(row)}
    for start, node in sorted(values.items(), reverse=True):
        if node.style or node.value.lower() not in WORDS:
            written = rows[start : node.end_mark.index]
            new = f"{'!!js ' * _is_script(node)}{json.dumps(replace(node.value))}{written[len(written.rstrip()) :]}"
            rows = rows[:start] + new + rows[node.end_mark.index :]
    return rows


def _composed(text: str) -> Any:
    return yaml.compose(text, yaml.BaseLoader)


def _last_line(node: Any, text: str) -> int:
    """Return the number of a node's last line. YAML's own end mark includes the comments and blank lines after it."""
    lines = text[: node.end_mark.index].splitlines()
    while lines and (not lines[-1].strip() or lines[-1].lstrip().startswith("#")):
        lines.pop()
    return len(lines)


def _row_scalars(node: Any) -> Iterator[tuple[str, Any]]:
    """Yield each scalar of a row with its key, except for the row's id, name and `inject`."""
    if not isinstance(node, yaml.MappingNode):
        yield from _scalars("", node)
        return
    is_group = any(
        (key.value, value.value) in (("name", "cordis:group"), ("group", "true")) for key, value in node.value
    )
    for key, value in node.value:
        if isinstance(value, yaml.SequenceNode) and (key.value == "insert" or (is_group and key.value == "config")):
            yield from (found for row in value.value for found in _row_scalars(row))
        elif key.value != "inject" and (key.value not in ("id", "name") or not isinstance(value, yaml.ScalarNode)):
            yield from _scalars(str(key.value), value)


def _scalars(key: str, node: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(node, yaml.ScalarNode):
        yield key, node
    else:
        for child in node.value:
            yield from _scalars(str(child[0].value), child[1]) if isinstance(child, tuple) else _scalars(key, child)


def _is_script(node: Any) -> bool:
    return str(node.tag).endswith(":js")


def _texts(node: Any) -> list[str]:
    return [node.value, *(found[0][1:-1] for found in QUOTED.finditer(node.value) if _is_script(node))]


def _without_secrets(key: str, node: Any) -> str:
    if not _is_script(node):
        return with_stand_ins(key, node.value)
    return QUOTED.sub(lambda found: found[1] + with_stand_ins(key, found[2]) + found[1], node.value)


def _has_secret(entry: Any) -> bool:
    return any(_without_secrets(key, node) != node.value for key, node in _row_scalars(entry))
