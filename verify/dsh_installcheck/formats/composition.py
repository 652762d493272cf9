"""The rows of `dsh --dump-config`."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dsh_installcheck.formats.yamltree import Table, YamlSyntaxError, parse_yaml

# dsh writes each run of rows as a YAML list of its own, so text inside a row is indented and never matches.
# `re` skips ahead to a leading literal, and would try a leading ^ at every character.
LAYER_HEADING = re.compile(r"# == (?<![^\n]# == )(.*)")


@dataclass(frozen=True)
class Row:
    id: str | None
    name: str
    # Everything but the id, the name and a group's children.
    fields: dict[str, Any]
    is_group: bool
    parents: tuple[str, ...]
    # dsh labels top-level rows only, so a nested row carries its group's labels.
    layer: str = ""
    patched_by: tuple[str, ...] = ()
    line: int = 0

    @functools.cached_property
    def key(self) -> tuple[str, str]:
        return ("name", self.name) if self.id is None else ("id", self.id)

    @functools.cached_property
    def label(self) -> str:
        return self.key[1]

    @functools.cached_property
    def content(self) -> tuple[object, ...]:
        return (self.id, self.name, self.fields, self.parents)


@functools.lru_cache(maxsize=8)
def parse_dump(text: str) -> list[Row]:
    """Parse the rows of a dump. The list is cached, so all checks that read the dump share it."""
    preamble, *sections = LAYER_HEADING.split(text)
    rows = list(_section("", preamble))
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        rows += _section(heading.strip(), body)
    return rows


def flatten(
    entries: list[Any], parents: tuple[str, ...] = (), layer: str = "", patched_by: tuple[str, ...] = ()
) -> Iterator[Row]:
    """Yield a row for each entry and each child of a group. A list in any other row's `config` is only a setting."""
    for entry in entries:
        if not isinstance(entry, Table):
            raise YamlSyntaxError(f"an entry is not a mapping: {entry!r:.60}")
        is_group = bool(entry.get("group")) or entry.get("name") == "cordis:group"
        nested = is_group and isinstance(entry.get("config"), list)
        fields = {k: v for k, v in entry.items() if k not in ("id", "name") and not (nested and k == "config")}
        row_id = None if entry.get("id") in (None, "") else str(entry["id"])
        row = Row(row_id, str(entry.get("name") or ""), fields, is_group, parents, layer, patched_by, entry.line)
        yield row
        if nested:
            yield from flatten(entry["config"], (*parents, row.label), layer, patched_by)


# The host's own sections are the same in every dump of a run.
@functools.lru_cache(maxsize=512)
def _section(heading: str, body: str) -> tuple[Row, ...]:
    entries = parse_yaml(body, "The dump")
    if entries is None:
        return ()
    if not isinstance(entries, list):
        raise YamlSyntaxError("it is not a list of rows")
    layer, _, patchers = heading.partition(", patched by ")
    return tuple(flatten(entries, (), layer, tuple(patchers.split(", ")) if patchers else ()))
