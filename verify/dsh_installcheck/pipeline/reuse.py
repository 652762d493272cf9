"""The cells that need no run, because earlier evidence stands for them."""

from collections.abc import Callable, Sequence

from dsh_installcheck.audit.bundle import Audited
from dsh_installcheck.bundle.identity import identify
from dsh_installcheck.bundle.record import CellRecord, PluginRecord
from dsh_installcheck.pipeline.fetch import Fetcher
from dsh_installcheck.pipeline.tasks import TaskMaker
from dsh_installcheck.plan.model import Cell
from dsh_installcheck.provision.plugins.spec import FETCHED_KINDS


def latest_settled(
    cells: Sequence[Cell], audits: Sequence[Audited], tasks: TaskMaker, fetcher: Fetcher, say: Callable[[str], None]
) -> list[tuple[Audited, list[str]]]:
    """Choose which cells to take from each bundle. If several hold a cell, its latest run counts, as in a report."""
    runs: dict[str, list[tuple[str, bool, int]]] = {}
    for number, audit in enumerate(audits):
        failed = {result.id: result.observed == "fail" for result in audit.results}
        for cell_id in settled(cells, audit, tasks, fetcher, release=False):
            runs.setdefault(cell_id, []).append((audit.evidence.cell(cell_id).started, failed[cell_id], number))
    for cell in (cell for cell in cells if cell.id in runs):
        fetcher.release(cell)
        if len({failed for _, failed, _ in runs[cell.id]}) > 1:
            say(f"{cell.id}: its earlier runs disagree, and that of {max(runs[cell.id])[0]} counts")
    return [(audit, [id for id in runs if max(runs[id])[2] == number]) for number, audit in enumerate(audits)]


def settled(
    cells: Sequence[Cell],
    earlier: Audited,
    tasks: TaskMaker,
    fetcher: Fetcher,
    *,
    own: bool = False,
    release: bool = True,
) -> list[str]:
    """Return the ids of the cells that have conclusive evidence from the same inputs.

    `own` means that the evidence is from a killed run of this request. Its pinned plugins are not fetched again.
    """
    conclusive = {result.id for result in earlier.results if result.verdict != "inconclusive"}
    candidates = [cell for cell in cells if cell.id in conclusive]
    for cell in () if own else candidates:
        fetcher.request(cell.plugin)
    found = []
    for cell in candidates:
        record = earlier.evidence.cell(cell.id)
        known = {plugin.spec: plugin for plugin in record.plugins if own and plugin.source in FETCHED_KINDS}
        plugins: list[PluginRecord] = [
            known.get(ref.source) or fetcher.request(ref).result().plugin.record for ref in fetcher.plugins_of(cell)
        ]
        if _stands_for(record, tasks.blank_record(cell, plugins)):
            if release:
                fetcher.release(cell)
            found.append(cell.id)
    return found


def _stands_for(earlier: CellRecord, due: CellRecord) -> bool:
    return due.inputs is not None and (earlier.inputs, identify(earlier).request) == (due.inputs, identify(due).request)
