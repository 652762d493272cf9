"""Read one workspace's steps and their raw output."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.layout import JOURNAL, is_dump
from dsh_installcheck.bundle.observation import Report
from dsh_installcheck.bundle.record import Step
from dsh_installcheck.errors import LimitError
from dsh_installcheck.formats.composition import Row, parse_dump
from dsh_installcheck.formats.messages import plain
from dsh_installcheck.formats.node_json import decode_from_node
from dsh_installcheck.formats.yamltree import YamlSyntaxError

# 130 follows Ctrl-C. 13 is Node's unsettled top-level await: a host without `appReady` was asked to stop while its
# launcher was still setting up file watchers, after every row had started.
CLEAN_EXITS = (0, 13, 130)
T = TypeVar("T")


class Journal:
    """The recorded steps of one workspace. A missing journal reads as an empty one, which is false."""

    def __init__(self, folder: str, read: Callable[[str], bytes | None]) -> None:
        """`read` returns the content of a file, given its name inside the folder."""
        self.folder, self.raw = folder, read
        self.steps = msgspec.json.decode(read(JOURNAL) or b"[]", type=list[Step])
        self._named = {step.name: step for step in reversed(self.steps)}
        self._logs: dict[str, str] = {}
        self._decoded: dict[tuple[str, object], Any] = {}
        self._rows: dict[str, list[Row] | None] = {}

    def __bool__(self) -> bool:
        return bool(self.steps)

    def step(self, name: str) -> Step | None:
        return self._named.get(name)

    def succeeded(self, name: str) -> bool:
        step = self.step(name)
        return step is not None and step.ok

    def stdout(self, step: str) -> str:
        return (self.raw(f"{step}.stdout") or b"").decode(errors="replace")

    def stderr(self, step: str) -> str:
        return (self.raw(f"{step}.stderr") or b"").decode(errors="replace")

    def log(self, step: str) -> str:
        if step not in self._logs:
            self._logs[step] = plain(self.stdout(step) + self.stderr(step))
        return self._logs[step]

    def log_path(self, step: str) -> str:
        """Return the path of a step's longest log, which explains the most. A failed dump's stdout does not count."""
        streams = ("stderr",) if is_dump(step) and not self.succeeded(step) else ("stderr", "stdout")
        sizes = {file: len(self.raw(file) or b"") for file in (f"{step}.{stream}" for stream in streams)}
        longest = max(sizes, key=sizes.__getitem__)
        return f"{self.folder}/{longest if sizes[longest] else JOURNAL}"

    def note_path(self, name: str) -> str:
        return f"{self.folder}/{name}.json"

    def report_path(self, step: str) -> str:
        return f"{self.folder}/{layout.report_file(step)}"

    def data(self, name: str, kind: type[T]) -> T | None:
        """Decode a JSON attachment. An unreadable attachment gives None, and keeps its cell from passing."""
        if (name, kind) not in self._decoded:
            try:
                raw = self.raw(f"{name}.json")
                self._decoded[name, kind] = None if raw is None else decode_from_node(raw, kind)
            except (ValueError, msgspec.DecodeError, RecursionError):
                self._decoded[name, kind] = None
        found: T | None = self._decoded[name, kind]
        return found

    def rows(self, step: str) -> list[Row] | None:
        """The composition that a step dumped, if it is whole and can be read."""
        if step not in self._rows:
            self._rows[step] = self._parse_rows(step)
        return self._rows[step]

    def _parse_rows(self, step: str) -> list[Row] | None:
        record = self.step(step)
        if record is None or not record.ok or "stdout" in record.cut:
            return None
        try:
            return parse_dump(self.stdout(step))
        except (YamlSyntaxError, LimitError):
            return None

    def report(self, step: str) -> Report | None:
        return self.probed(step, Report)

    def probed(self, step: str, kind: type[T]) -> T | None:
        """Decode the fields of the probe's report that `kind` declares. Each topic's probe adds its own fields."""
        return self.data(layout.note_of(step, layout.PROBE), kind)

    def booted(self, step: str) -> bool:
        """Whether the host started, was observed to the end, and exited as asked."""
        report, record = self.report(step), self.step(step)
        return bool(report and record and report.phase == "observed" and record.exit in CLEAN_EXITS)
