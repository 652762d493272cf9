"""Migrate cell.json, the record of a cell."""

from collections.abc import Callable

import msgspec

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.identity import identify
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.migrations.command_line_turns import CommandLineTurns
from dsh_installcheck.bundle.migrations.journals import SHORTAGE_FIELD
from dsh_installcheck.bundle.record import Asked, CellRecord
from dsh_installcheck.errors import DamagedEvidenceError

NEW_IN_SEQUENCE_3 = ["features", "live"]
NEW_IN_SEQUENCE_2 = [
    *("calibrate", "calibrate_restart", "calibrate_apart", "first_use", "second_start"),
    *("alone", "profiles", "code"),
]
RENAMED_STAGES = {
    **{"composition": "dump", "restored": "dump_without", "baseline": "control", "read_ahead": "surface"},
    **{"controls": "turn_controls", "complete": "calibrate_restart", "uses": "code", "rehearse": "procedure"},
    "calibrate_browser": "calibrate_apart",
}


class _StoredCell(CellRecord):
    rehearsal: bool = False
    asked: Asked | None = None  # type: ignore[assignment]  # the first two editions could store null


class _OldScenario(msgspec.Struct):
    browser: bool = False


class _WithOldDefaults(msgspec.Struct):
    scenario: _OldScenario


def todays_cell(data: bytes, journal: Callable[[str], Journal]) -> CellRecord:
    stored = msgspec.json.decode(data, type=_StoredCell)
    cell = CellRecord(**{name: getattr(stored, name) for name in CellRecord.__struct_fields__})
    # Only a migration may set `absent_stages`, `concluded` and `session_format`, so stored values are ignored.
    cell.asked, cell.absent_stages = stored.asked or Asked(), []
    for attempt in cell.attempts:
        attempt.concluded, attempt.session_format = [], None
    if cell.sequence <= 2:
        _from_sequence_2(cell, rehearsal=stored.rehearsal)
        cell.scenario.browser = msgspec.json.decode(data, type=_WithOldDefaults).scenario.browser
    if cell.sequence <= 3:
        cell.absent_stages += [f"{layout.EXEMPT}/{stage}" for stage in ("features", "browser")]
    if cell.sequence == 1:
        _from_sequence_1(cell, journal)
    return cell


def _from_sequence_2(cell: CellRecord, *, rehearsal: bool) -> None:
    # The page was opened only in the cell's own profile, and never in a rehearsal.
    scopes = {purpose.rpartition("/")[0] for attempt in cell.attempts for purpose in attempt.controls}
    pages = [f"{scope}/browser" for scope in sorted(scopes) if scope.startswith(layout.PROFILE)]
    cell.absent_stages = [*NEW_IN_SEQUENCE_3, *pages]
    if rehearsal:
        cell.absent_stages += ["calibrate_apart", "browser"]
    cell.procedure, cell.isolated = "rehearsal" if rehearsal else "", cell.scenario.isolate or None
    for attempt in cell.attempts:
        names = (name.rpartition(".")[2] for name in attempt.unfinished)
        attempt.unfinished = [RENAMED_STAGES.get(name, name) for name in names]


def _from_sequence_1(cell: CellRecord, journal: Callable[[str], Journal]) -> None:
    # Give the cell the same slot as a default run of today, so that `diff` pairs the two.
    cell.asked = Asked(identify(cell).slot.setup)
    cell.scenario.use = False
    cell.absent_stages += NEW_IN_SEQUENCE_2
    for attempt in cell.attempts:
        main = journal(f"{attempt.folder}/{layout.MAIN}")
        if SHORTAGE_FIELD in (main.raw(layout.JOURNAL) or b""):
            raise DamagedEvidenceError(f"The record of {cell.id} is of a later sequence than it says.")
        if cell.scenario.turn and main.booted(layout.BOOT):
            control = journal(attempt.controls.get("turns", layout.control_folder("absent")))
            turns = CommandLineTurns(cell, journal(f"{attempt.folder}/turns"), control)
            attempt.concluded, attempt.session_format = turns.findings(), turns.session_format
