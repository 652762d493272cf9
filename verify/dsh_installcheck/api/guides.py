"""The upgrade guides that newer hosts ship, and which of them speak of a change."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from dsh_installcheck.api.references import Thing
from dsh_installcheck.formats.versions import exact_version, npm_order

# Each guide is about the step from the release in its path to the next one.
GUIDES = "docs/upgrade-guide/v*/*/guide.md"
DESCRIPTION = re.compile(r"^description: *[\"']?(.*?)[\"']? *$", re.MULTILINE)
CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
MOST_CITED = 3


class Citation(Struct):
    # The path in the host's package, and in its repository.
    path: str
    description: str


@dataclass(frozen=True)
class Guide:
    citation: Citation
    # All that the guide writes as code, which is how it writes a name.
    code: str

    def names(self, name: str) -> bool:
        return re.search(rf"(?<![\w@-]){re.escape(name)}(?![\w-])", self.code) is not None


def guides_since(old: str, program: Path) -> Iterator[Guide]:
    """Read the guides of the host that `program` starts. They lie in its package, or at the top of its checkout."""
    for folder in program.resolve().parents[:4]:
        for path in sorted(folder.glob(GUIDES)):
            if (version := exact_version(path.parents[1].name[1:])) and npm_order(version) >= npm_order(old):
                text = path.read_text("utf-8", "replace")
                citation = Citation(path.relative_to(folder).as_posix(), "".join(DESCRIPTION.findall(text)[:1]))
                yield Guide(citation, " ".join(CODE.findall(text)))


def citations(guides: Sequence[Guide], thing: Thing) -> list[Citation]:
    """Cite the guides that name a thing. A plain word such as `list` counts only beside the name of its owner."""
    is_plain = thing.name.isalpha() and thing.name.islower()
    owner = thing.owner or ("ctx" if thing.kind == "service" else "")

    def speaks_of_it(guide: Guide) -> bool:
        if not (is_plain and owner):
            return guide.names(thing.name)
        return (
            guide.names(thing.name) and guide.names(owner)
            if thing.kind == "export"
            else guide.names(f"{owner}.{thing.name}")
        )

    found = sorted(filter(speaks_of_it, guides), key=lambda guide: not (owner and guide.names(owner)))
    return [guide.citation for guide in found[:MOST_CITED]]
