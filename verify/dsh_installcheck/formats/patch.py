"""What a plugin's own patch files say that it will do."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from dsh_installcheck.formats.composition import Row, flatten
from dsh_installcheck.formats.yamltree import Table, YamlSyntaxError, parse_yaml


@dataclass(frozen=True)
class Override:
    target: str
    keys: list[str]
    file: str
    line: int

    @property
    def place(self) -> str:
        return f"{self.file} line {self.line}"


@dataclass
class Patch:
    # A row's `layer` is the patch file that inserts it.
    inserted: list[Row] = field(default_factory=list)
    overrides: list[Override] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        """The row ids and module names that the patch mentions."""
        return [
            *(name for row in self.inserted for name in (row.id or "", row.name)),
            *(one.target for one in self.overrides),
        ]


def read_patch(texts: Mapping[str, str]) -> Patch:
    patch = Patch()
    for file, text in texts.items():
        try:
            _read_file(file, text, patch)
        except YamlSyntaxError as error:
            patch.unreadable[file] = str(error)
    return patch


def _read_file(file: str, text: str, patch: Patch) -> None:
    entries = parse_yaml(text, file)
    if not isinstance(entries, list):
        raise YamlSyntaxError("it is empty" if entries is None else "it is not a list of patch entries")
    for entry in entries:
        own = read_entry(entry, file)
        patch.inserted += own.inserted
        patch.overrides += own.overrides


def read_entry(entry: object, file: str) -> Patch:
    if not isinstance(entry, Table):
        raise YamlSyntaxError(f"an entry is not a mapping: {entry!r:.60}")
    target = None if entry.get("id") is None else str(entry["id"])
    if isinstance(entry.get("insert"), list):
        return Patch(inserted=list(flatten(entry["insert"], (target,) if target else (), file)))
    if entry.get("insert"):
        raise YamlSyntaxError(f"`insert` at line {entry.line} is not a list")
    keys = [key for key in entry if key not in ("id", "name")]
    return Patch(overrides=[Override(target, keys, file, entry.line)] if target else [])
