"""A record that is missing, unreadable or of an unknown kind never yields a pass."""

import functools
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import msgspec

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.observation import Report
from dsh_installcheck.bundle.record import SEQUENCE, CellRecord, Finding, Step
from dsh_installcheck.catalogue import finding
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.formats.node_json import decode_from_node
from dsh_installcheck.judge.stages import topic_judges

# This caches each control's unreadable notes, since a fleet has thousands of cells on a few controls.
_unreadable_in_control: WeakKeyDictionary[Evidence, dict[str, list[str]]] = WeakKeyDictionary()


def check_completeness(evidence: Evidence, cell: CellRecord) -> Iterator[Finding]:
    if cell.sequence > SEQUENCE:
        message = "A later release of this tool made the record, and observed more than this one knows."
        yield finding("tool.record", message)
    own, known = layout.cell_folder(cell.id), _unreadable_in_control.setdefault(evidence, {})
    controls = {folder for attempt in cell.attempts for folder in attempt.controls.values()}
    known |= {folder: _unreadable(evidence, folder) for folder in controls - known.keys()}
    paths = (name if layout.is_shared(name) else f"{own}/{name}" for name in cell.files)
    lost = {path for path in paths if not evidence.holds(path)}
    if lost := lost.union(_unreadable(evidence, own), *(known[folder] for folder in controls)):
        names = listed(path.removeprefix(f"{own}/") for path in sorted(lost))
        yield finding("tool.record", f"Missing from the record, or unreadable: {names}.")


def _unreadable(evidence: Evidence, folder: str) -> list[str]:
    """List the unreadable JSON notes in a folder. The output of a maintainer's probe may hold anything."""
    notes = (name for name in evidence.names(folder) if name.endswith(".json") and "/output/" not in name)
    return [name for name in notes if not _is_readable(evidence, name)]


def _is_readable(evidence: Evidence, path: str) -> bool:
    data, name = evidence.note(path) or b"", path.rpartition("/")[2].removesuffix(".json").rpartition(".")[2]
    try:
        for kind in _note_types().get(name, [msgspec.Raw]):
            decode_from_node(data, kind)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return False
    return True


@functools.cache
def _note_types() -> dict[str, list[Any]]:
    types: dict[str, list[Any]] = {layout.JOURNAL.removesuffix(".json"): [list[Step]], layout.PROBE: [Report]}
    for name, kind in (note for judge in topic_judges() for note in judge.notes.items()):
        types.setdefault(name, []).append(kind)
    return types
