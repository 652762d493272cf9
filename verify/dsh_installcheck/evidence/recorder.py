"""Run commands and write down what happened. Nothing reaches the disk until plugin code has stopped."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from dsh_installcheck.evidence.journal import JOURNAL
from dsh_installcheck.evidence.record import Leak, Step, encode
from dsh_installcheck.evidence.redaction import Redactor
from dsh_installcheck.system.process import Command, Outcome, run

Files = dict[str, bytes]


class Recorder:
    def __init__(self, redact: Redactor, announce: Callable[[str], None] = lambda _step: None) -> None:
        self.redact, self.announce = redact, announce
        self._steps: list[Step] = []
        self._files: Files = {}

    def run(self, name: str, command: Command, *, installer: bool = False) -> Outcome:
        self.announce(name)
        outcome = run(command)
        self.step(name, command, outcome, installer=installer)
        return outcome

    def step(self, name: str, command: Command, outcome: Outcome, *, installer: bool = False) -> None:
        """A step that is run again keeps its name, and the earlier try gets a numbered one."""
        if earlier := next((step for step in self._steps if step.name == name), None):
            earlier.name = f"{name}-try{sum(step.name.startswith(f'{name}-try') for step in self._steps) + 1}"
            for file in [file for file in self._files if file.startswith(f"{name}.")]:
                self._files[earlier.name + file.removeprefix(name)] = self._files.pop(file)
        self._steps.append(
            Step(
                name=name,
                argv=[self.redact.text(word, installer=installer) for word in command.argv],
                started=round(outcome.started, 3),
                seconds=round(outcome.seconds, 3),
                exit=outcome.exit,
                timed_out=outcome.timed_out,
                cpu_seconds=round(outcome.cpu_seconds, 2),
                peak_bytes=outcome.peak_bytes,
                cut=outcome.cut,
                leaks=[Leak(self.redact.text(survivor.command), survivor.ports) for survivor in outcome.survivors],
            )
        )
        for stream, data in (("stdout", outcome.stdout), ("stderr", outcome.stderr)):
            if data:
                self._files[f"{name}.{stream}"] = self.redact(data, installer=installer)

    def attach(self, name: str, data: bytes) -> None:
        self._files[name] = data if name.endswith(".png") else self.redact(data, xml=name.endswith(".xml"))

    def note(self, name: str, value: Any) -> None:
        self.attach(f"{name}.json", encode(value))

    def include(self, folder: str, other: "Recorder") -> None:
        self._files |= under(folder, other.files())

    def files(self) -> Files:
        return {**self._files, JOURNAL: encode(self._steps)} if self._steps or self._files else {}


def under(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": data for name, data in files.items()}


def write_files(root: Path, files: Files) -> None:
    for parent in {(root / name).parent for name in files}:
        parent.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (root / name).write_bytes(data)


def read_files(root: Path) -> Files:
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}
