"""Run commands and write down what happened. Nothing reaches the disk until plugin code has stopped."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from msgspec import structs

from dsh_installcheck.bundle.layout import JOURNAL, earlier_try
from dsh_installcheck.bundle.private import Private
from dsh_installcheck.bundle.record import Leak, Step, encode
from dsh_installcheck.bundle.redaction import Redactor
from dsh_installcheck.system.native import native
from dsh_installcheck.system.process import Command, Outcome, run

Files = dict[str, bytes]


@dataclass(frozen=True)
class _Source:
    """The facts about a command that decide how its output is redacted."""

    env: Mapping[str, str] = field(default_factory=dict)
    installer: bool = False


class Recorder:
    """Collects steps and attachments unchanged. `files` redacts them, with every secret that is known by then."""

    def __init__(self, redact: Redactor, announce: Callable[[str], None] = lambda _step: None) -> None:
        self.redact, self.announce = redact, announce
        self._steps: list[tuple[Step, _Source]] = []
        self._raw: dict[str, tuple[bytes, _Source]] = {}
        self._included: Files = {}

    def hide(self, paths: Mapping[Path, str] | None = None, literals: Mapping[str, str] | None = None) -> None:
        self.redact = self.redact.including(spelled(paths or {}), literals)

    def hide_private(self, private: Private | None) -> None:
        self.redact = replace(self.redact, private=private)

    def run(self, name: str, command: Command, *, installer: bool = False) -> Outcome:
        self.announce(name)
        outcome = run(command)
        self.step(name, command, outcome, installer=installer)
        return outcome

    def step(self, name: str, command: Command, outcome: Outcome, *, installer: bool = False) -> None:
        """Record a finished command. If the step ran before, the earlier try gets a numbered name."""
        steps, source = [step for step, _ in self._steps], _Source(command.env, installer)
        if earlier := next((step for step in steps if step.name == name), None):
            earlier.name = earlier_try(name, sum(step.name.startswith(earlier_try(name)) for step in steps) + 1)
            for file in [file for file in self._raw if file.startswith(f"{name}.")]:
                self._raw[earlier.name + file.removeprefix(name)] = self._raw.pop(file)
        step = Step(
            name=name,
            argv=list(command.argv),
            started=round(outcome.started, 3),
            seconds=round(outcome.seconds, 3),
            exit=outcome.exit,
            timed_out=outcome.timed_out,
            cpu_seconds=round(outcome.cpu_seconds, 2),
            peak_bytes=outcome.peak_bytes,
            cut=outcome.cut,
            leaks=[Leak(survivor.command, survivor.ports) for survivor in outcome.survivors],
            shortage=outcome.shortage,
            refused_connections=outcome.refused_connections,
            over_limit=outcome.over_limit,
        )
        self._steps.append((step, source))
        for stream, data in (("stdout", outcome.stdout), ("stderr", outcome.stderr)):
            if data:
                self._raw[f"{name}.{stream}"] = data, source

    def quotable(self, outcome: Outcome) -> str:
        """Redact an installer's whole output for a message. Redacting an excerpt could miss a secret that was cut."""
        redact = self.redact.for_environment(outcome.env)
        return redact(outcome.stdout + outcome.stderr, installer=True).decode(errors="replace")

    def attach(self, name: str, data: bytes) -> None:
        self._raw[name] = data, _Source()

    def note(self, name: str, value: Any) -> None:
        self.attach(f"{name}.json", encode(value))

    def include(self, folder: str, other: "Recorder") -> None:
        self._included |= under(folder, other.files())

    def read_unredacted(self, name: str) -> bytes | None:
        """Read a recorded file with its secrets, for decisions during the run. The result must never be stored."""
        if name == JOURNAL:
            return encode([structs.replace(step, argv=[], leaks=[]) for step, _ in self._steps])
        return self._raw[name][0] if name in self._raw else None

    def files(self) -> Files:
        if not (self._steps or self._raw or self._included):
            return {}
        files = dict(self._included)
        for name, (data, source) in self._raw.items():
            redacted = self.redact.for_environment(source.env).file(name, data, installer=source.installer)
            if redacted is not None:
                files[name] = redacted
        return files | {JOURNAL: encode([self._redacted_step(*pair) for pair in self._steps])}

    def _redacted_step(self, step: Step, source: _Source) -> Step:
        redact = self.redact.for_environment(source.env)
        return structs.replace(
            step,
            argv=[self.redact.text(word, installer=source.installer) for word in step.argv],
            leaks=[Leak(redact.text(leak.command)[:300], leak.ports) for leak in step.leaks],
        )


def spelled(places: Mapping[Path, str]) -> dict[str, str]:
    """Map every spelling of each path that this platform's programs print to the path's placeholder."""
    return {str(form): mark for path, mark in places.items() for form in native.spellings(path)}


def under(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": data for name, data in files.items()}


def write_files(root: Path, files: Files) -> None:
    root = native.any_length(root)
    for parent in sorted({name.rpartition("/")[0] for name in files}):
        (root / parent).mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (root / name).write_bytes(data)


def read_files(root: Path) -> Files:
    root = native.any_length(root)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}
