"""Read one workspace's steps and their raw output."""

from collections.abc import Callable
from typing import TypeVar

import msgspec

from dsh_installcheck.evidence.observation import Report
from dsh_installcheck.evidence.record import Step
from dsh_installcheck.formats.messages import plain

JOURNAL = "journal.json"
# 130 follows Ctrl-C. 13 is Node's unsettled top-level await: a host without `appReady` was asked to stop while its
# launcher was still setting up file watchers, after every row had started.
CLEAN_EXITS = (0, 13, 130)
T = TypeVar("T")


class Journal:
    """An absent journal is an empty one, and is false."""

    def __init__(self, folder: str, read: Callable[[str], bytes | None]) -> None:
        self.folder, self._read = folder, read
        self.steps = msgspec.json.decode(self.raw(JOURNAL) or b"[]", type=list[Step])

    def __bool__(self) -> bool:
        return bool(self.steps)

    def step(self, name: str) -> Step | None:
        return next((step for step in self.steps if step.name == name), None)

    def succeeded(self, name: str) -> bool:
        step = self.step(name)
        return step is not None and step.ok

    def raw(self, file: str) -> bytes | None:
        return self._read(f"{self.folder}/{file}")

    def text(self, file: str) -> str:
        return (self.raw(file) or b"").decode(errors="replace")

    def log(self, step: str) -> str:
        return plain(self.text(f"{step}.stdout") + self.text(f"{step}.stderr"))

    def log_path(self, step: str) -> str:
        """The longest of a step's logs, which is where the explanation is. A dump is no log."""
        streams = ("stderr",) if "dump" in step and not self.succeeded(step) else ("stderr", "stdout")
        sizes = {file: len(self.raw(file) or b"") for file in (f"{step}.{stream}" for stream in streams)}
        longest = max(sizes, key=sizes.__getitem__)
        return f"{self.folder}/{longest if sizes[longest] else JOURNAL}"

    def data(self, name: str, kind: type[T]) -> T | None:
        """A JSON attachment. The host's process writes some of these, so an unreadable one counts as absent."""
        try:
            return msgspec.json.decode(self.raw(f"{name}.json") or b"", type=kind)
        except (ValueError, msgspec.DecodeError, RecursionError):
            return None

    def report(self, step: str) -> Report | None:
        return self.data(f"{step}.probe", Report)

    def booted(self, step: str) -> bool:
        """Whether the host started, was observed to the end, and exited as asked."""
        report, record = self.report(step), self.step(step)
        return bool(report and record and report.phase == "observed" and record.exit in CLEAN_EXITS)
