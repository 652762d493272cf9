"""Check a bundle offline: its hashes must match, and its verdicts and summary must follow from its raw record."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.audit.consistency import record_faults, verdict_faults
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import CellRecord, Index, Result, Verdict
from dsh_installcheck.bundle.sealing import opened
from dsh_installcheck.errors import DamagedEvidenceError
from dsh_installcheck.judge.verdict import judge_cell
from dsh_installcheck.report.summary import is_summary_of
from dsh_installcheck.system.parallel import map_on_all_cores

CELLS_WORTH_A_CORE = 64


@dataclass(frozen=True)
class Audited:
    evidence: Evidence
    digests: dict[str, str]
    # The raw record, judged again by today's rules.
    results: list[Result]
    recorded: dict[str, Verdict]


@contextmanager
def audited(bundle: Path, only: Callable[[CellRecord], bool] | None = None) -> Iterator[Audited]:
    """Open and audit a bundle. Raise DamagedEvidenceError if it is not sound.

    Every file is checked against its hash. Cells that `only` rejects are not judged, and give no result.
    """
    with opened(bundle) as (evidence, digests):
        index = evidence.index
        _refuse(_index_faults(index, digests))

        def examine(cell_id: str) -> tuple[list[str], tuple[Result, Result] | None]:
            cell = evidence.cell(cell_id)
            if only and not only(cell):
                return list(cell.shared_paths), None
            _refuse(record_faults(evidence, cell, cell_id, digests))
            today, then = judge_cell(evidence, cell_id), evidence.recorded(cell_id)
            _refuse(verdict_faults(evidence, today, then))
            return list(cell.shared_paths), (today, today if today == then else then)

        examined = map_on_all_cores(examine, index.cells, least_each=CELLS_WORTH_A_CORE)
        used = {path for paths, _ in examined for path in paths}
        results, recorded = ([pair[side] for _, pair in examined if pair] for side in (0, 1))
        del examined
        _refuse(
            f"No cell uses {name}" for name in digests if layout.is_shared(name) and layout.owner_of(name) not in used
        )
        if only is None and not is_summary_of(evidence.read(layout.SUMMARY), recorded, index):
            raise DamagedEvidenceError(f"{layout.SUMMARY} does not say what the cells' verdicts say.")
        yield Audited(evidence, digests, results, {result.id: result.verdict for result in recorded})


def _index_faults(index: Index, digests: dict[str, str]) -> Iterator[str]:
    stored = {name.split("/")[1] for name in digests if name.startswith(f"{layout.CELLS}/")}
    if sorted(stored) != sorted(index.cells) or not (index.cells or index.shard) or index.ruleset < 1:
        yield f"{layout.INDEX} does not list the cells that the bundle holds"
    if len(index.cells) > index.planned or (not index.shard and len(index.cells) < index.planned):
        yield f"The plan has {index.planned} cells, and the bundle {len(index.cells)}"
    if (index.listing or index.ruleset > 1) and index.listing != index.listing_digest():
        yield f"{layout.INDEX} lists other cells than were sealed"


def _refuse(faults: Iterable[str]) -> None:
    for fault in faults:
        raise DamagedEvidenceError(f"{fault}.")
