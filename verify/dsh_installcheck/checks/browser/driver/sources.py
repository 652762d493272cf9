"""Where the plugins' browser halves are in the scripts of the page. Newer hosts join many of them into one script."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dsh_installcheck.checks.browser.facts import Script

FRAME = re.compile(r"(https?://[^\s()]+):(\d+):(\d+)")
MAKES_AN_ERROR = re.compile(r"(new\s+)?[\w$.]*Error\s*\(")
# The host may add to a script's end, and drops its link to a source map.
HEAD = 4000


@dataclass(frozen=True)
class _Part:
    package: str
    file: str
    text: str
    # Where the text begins in the served script. V8 counts offsets in UTF-16 units.
    line: int
    offset: int


def _units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _read(script: Script) -> str:
    return Path(script.path).read_bytes().decode("utf-8-sig", "replace")


class Sources:
    def __init__(self, scripts: dict[str, list[Script]]) -> None:
        # Each file, by the part of a script's address that names it.
        self._files = {
            f"{package}/{script.served_as}": (package, script.name, _read(script))
            for package, files in scripts.items()
            for script in files
        }
        self._parts: dict[str, list[_Part]] = {}

    @property
    def addresses(self) -> list[str]:
        return list(self._files)

    def has(self, source: str) -> bool:
        """Whether a text is in a plugin's code."""
        return any(source in text for _, _, text in self._files.values())

    def count(self, source: str) -> int:
        return sum(text.count(source) for _, _, text in self._files.values())

    def may_be_in(self, url: str) -> bool:
        return any(address in url for address in self._files)

    def may_have_frames_in(self, stack: str) -> bool:
        """Whether a stack has a frame in a plugin's code, or in a script that may hold it and is not read yet."""
        unread = (url for url, _, _ in FRAME.findall(stack) if url not in self._parts)
        return "/node_modules/" in self.placed(stack) or any(map(self.may_be_in, unread))

    def locate(self, url: str, served: str) -> None:
        parts = []
        for package, file, text in (one for address, one in self._files.items() if address in url):
            start = served.find(text[:HEAD].partition("//# sourceMappingURL")[0].rstrip())
            if start >= 0:
                parts.append(_Part(package, file, text, served.count("\n", 0, start), _units(served[:start])))
        self._parts[url] = parts

    def _part_at(self, url: str, line: int) -> _Part | None:
        return next(
            (one for one in self._parts.get(url, ()) if 0 < line - one.line <= one.text.rstrip().count("\n") + 1), None
        )

    def placed(self, stack: str) -> str:
        """Rewrite the frames in a plugin's code as paths of its files. The host's frames lose their long addresses."""

        def rewrite(frame: re.Match[str]) -> str:
            part = self._part_at(frame[1], int(frame[2]))
            return (
                f"/node_modules/{part.package}/{part.file}:{int(frame[2]) - part.line}:{frame[3]}" if part else "<page>"
            )

        return FRAME.sub(rewrite, "\n".join(line for line in stack.splitlines() if line.lstrip().startswith("at ")))[
            :4000
        ]

    def is_deliberate(self, stack: str) -> bool:
        """Whether the plugin's code made the error itself, with `new`."""
        frame = FRAME.search(stack.partition("\n    at ")[2])
        if not (frame and (part := self._part_at(frame[1], int(frame[2])))):
            return False
        line = part.text.split("\n")[int(frame[2]) - part.line - 1].encode("utf-16-le")
        return bool(MAKES_AN_ERROR.match(line[2 * int(frame[3]) - 2 :].decode("utf-16-le", "replace")))

    def frames_of(self, functions: list[str]) -> str:
        """Write a stack from the source texts of functions."""
        return "\n".join(
            f"    at /node_modules/{package}/{file}:{_line_and_column(text[: text.index(source)])}"
            for source in functions
            for package, file, text in self._files.values()
            if source in text
        )

    def functions_run(self, coverage: list[dict[str, Any]]) -> dict[str, set[int]]:
        """Give the offset of each function that ran, by its file."""
        found: dict[str, set[int]] = {}
        for script in coverage:
            ranges = [one["ranges"][0] for one in script["functions"] if not one["functionName"].startswith("<")]
            for part in self._parts.get(script["url"], ()):
                end = part.offset + _units(part.text)
                starts = (one["startOffset"] for one in ranges if one["count"] and one["startOffset"])
                found.setdefault(part.file, set()).update(at - part.offset for at in starts if part.offset <= at < end)
        return found


def _line_and_column(before: str) -> str:
    lines = before.split("\n")
    return f"{len(lines)}:{_units(lines[-1]) + 1}"
