"""A record that is missing, unreadable or of an unknown kind never yields a pass."""

from collections.abc import Iterator

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import SEQUENCE, CellRecord, Finding
from dsh_installcheck.judge.catalogue import finding, listed


def check_completeness(evidence: Evidence, cell: CellRecord) -> Iterator[Finding]:
    """After the cell's attempts have been judged, since that shows which attachments are of another shape."""
    inside = f"{layout.cell_folder(cell.id)}/"
    if cell.sequence > SEQUENCE:
        yield finding(
            "tool.record", "A later release of this tool made the record, and observed more than this one knows."
        )
    paths = [name if name.startswith(f"{layout.CONTROLS}/") else inside + name for name in cell.files]
    folders = (inside, *(f"{folder}/" for attempt in cell.attempts for folder in attempt.controls.values()))
    lost = {path for path in evidence.unreadable if path.startswith(folders)}
    if lost := lost | {path for path in paths if not evidence.is_whole(path)}:
        names = listed(path.removeprefix(inside) for path in sorted(lost))
        yield finding("tool.record", f"Missing from the record, or unreadable: {names}.")
