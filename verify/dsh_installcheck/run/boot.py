"""Start the host with the probe mounted, and wait for the probe to stop it."""

import os
import stat
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import CLEAN_EXITS, Journal
from dsh_installcheck.bundle.record import Repair
from dsh_installcheck.formats.messages import WEB_ADDRESS
from dsh_installcheck.run import dsh
from dsh_installcheck.run.workspace import Workspace
from dsh_installcheck.system.process import Command, Outcome

PROBE = Path(__file__).resolve().with_name("probe") / "probe.mjs"
BOOT_SECONDS = 120.0
# A row outside the host that shows no progress for this long is hung, unless the scenario sets a timeout.
STALL_SECONDS = 30.0
REPORT_SECONDS = 3.0
ATTACHMENT_LIMIT = 16 * 1024 * 1024
# The orders for each topic's part of the probe, by its file.
Parts = dict[Path, Any]


@dataclass(frozen=True)
class Launch:
    """How a profile is started, as learned from its control."""

    web: bool
    turn_rows: list[str]
    repairs: list[Repair] = field(default_factory=list)

    @classmethod
    def learned_from(cls, control: Journal) -> "Launch":
        baseline, repairs = control.rows(layout.DUMP) or [], control.data(layout.REPAIRS, list[Repair]) or []
        turn_rows = [row.id for row in baseline if row.id and row.id in dsh.TURN_ROWS]
        return cls(any(row.layer == dsh.WEB_LAYER for row in baseline), turn_rows, repairs)

    def with_plugin(self) -> "Launch":
        """A user's row that names the plugin is disabled only while the plugin is absent."""
        return replace(self, repairs=[repair for repair in self.repairs if repair.name.startswith("@deepseek-ai/")])

    def write_overlay(self, folder: Path, also: Sequence[Mapping[str, Any]] = ()) -> Path:
        entries = [*({"id": repair.id, "disabled": True} for repair in self.repairs), *also]
        # JSON is YAML.
        (folder / "overlay.json").write_bytes(msgspec.json.encode(entries))
        return folder / "overlay.json"


def start_host(
    workspace: Workspace,
    step: str,
    launch: Launch,
    parts: Parts | None = None,
    *,
    core: Mapping[str, bool] | None = None,
    window: float = 0,
    dialogue: bool = False,
    overlays: Sequence[Path] = (),
    wrap: Callable[[Command], Command] | None = None,
    folder: Path | None = None,
) -> Outcome:
    """`core` has switches of the probe's core, and `window` is the watch for a late crash.

    `wrap` puts a driver around the host, which shares `folder` with the probe.
    """
    scenario = workspace.testbed.scenario
    folder, workspace.plugin_has_run = folder or workspace.new_folder("probe"), True
    seconds = scenario.timeout or BOOT_SECONDS
    on_terminal = scenario.terminal and wrap is None
    timing = {
        "deadline": (time.time() + seconds) * 1000,
        "stallMs": (scenario.timeout or STALL_SECONDS) * 1000,
        "windowMs": window * 1000,
    }
    orders: dict[str, Any] = {**timing, "terminal": on_terminal, **(core or {})}
    orders["parts"] = [{"module": os.fspath(module), "orders": own} for module, own in (parts or {}).items()]
    (folder / "task.json").write_bytes(msgspec.json.encode(orders))
    probe = {"id": "dsh-installcheck-probe", "name": os.fspath(PROBE), "config": {"folder": str(folder)}}
    overlay = launch.write_overlay(
        folder, [*({"id": id, "disabled": True} for id in launch.turn_rows), {"insert": [probe]}]
    )

    def has_reached(*phases: str) -> bool:
        report = read_attachment(folder / "report.json") or b""
        return any(f'"phase":"{phase}"'.encode() in report for phase in phases)

    command = replace(
        workspace.command(dsh.launch_argv(workspace, [*overlays, overlay], dsh.WEB_ARGUMENTS if launch.web else ())),
        timeout=seconds + REPORT_SECONDS,
        keep_stdin_open=True,
        on_stdout=_AddressWatcher(folder / "address"),
        # The deadline is for starting. A host that has started gets as long again to be inspected and to stop.
        overtime=lambda: window + max(seconds, 20) if has_reached("settled", "observed") else 0,
    )
    if on_terminal:
        from dsh_installcheck.system.terminal import run_on_terminal

        workspace.recorder.announce(step)
        lines = [(line.expect, line.send) for line in scenario.dialogue] if dialogue else []
        outcome, played = run_on_terminal(command, lines, lambda: has_reached("observed"))
        workspace.recorder.step(step, command, outcome)
        workspace.recorder.note(layout.played_note(step), played)
    else:
        outcome = workspace.recorder.run(step, wrap(command) if wrap else command)
    if (report := read_attachment(folder / "report.json")) is not None:
        workspace.recorder.attach(f"{layout.probe_note(step)}.json", report)
    return outcome


def ended_cleanly(outcome: Outcome) -> bool:
    return outcome.exit in CLEAN_EXITS


def read_attachment(path: Path) -> bytes | None:
    """Plugin code could have made it a link to the user's files, a pipe, or endless."""
    try:
        status = path.lstat()
        return path.read_bytes() if stat.S_ISREG(status.st_mode) and status.st_size <= ATTACHMENT_LIMIT else None
    except OSError:
        return None


class _AddressWatcher:
    """Hands the address that the web profile prints, token included, to the probe."""

    def __init__(self, target: Path) -> None:
        self._target, self._recent, self._found = target, b"", False

    def __call__(self, chunk: bytes) -> None:
        if self._found:
            return
        self._recent = self._recent[-1024:] + chunk
        if match := WEB_ADDRESS.search(self._recent):
            self._found = True
            draft = self._target.with_suffix(".draft")
            with draft.open("xb") as stream:
                stream.write(match[1])
            draft.replace(self._target)
