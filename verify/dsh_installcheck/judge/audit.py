"""Check a bundle offline: its hashes, and that its verdicts follow from its raw record."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import CELL_ID, CellRecord, Result, Verdict
from dsh_installcheck.bundle.sealing import unpacked, verified_digests
from dsh_installcheck.errors import DamagedEvidenceError
from dsh_installcheck.judge.catalogue import RULESET
from dsh_installcheck.judge.statement import statement
from dsh_installcheck.judge.verdict import judge_cell


@dataclass(frozen=True)
class Audited:
    evidence: Evidence
    digests: dict[str, str]
    # By today's rules, from the raw record.
    results: list[Result]
    recorded: dict[str, Verdict]


@contextmanager
def audited(bundle: Path, only: Callable[[CellRecord], bool] = lambda _cell: True) -> Iterator[Audited]:
    """Raises DamagedEvidenceError, so whatever reads a bundle through this reads a sound one.

    Every file is checked against its hash. Cells that `only` passes over are not judged, and give no result.
    """
    with unpacked(bundle) as folder:
        digests = verified_digests(folder)
        evidence = Evidence(folder)
        index = evidence.index
        stored = {name.split("/")[1] for name in digests if name.startswith(f"{layout.CELLS}/")}
        if sorted(stored) != sorted(index.cells) or not (index.cells or index.shard) or index.ruleset < 1:
            raise DamagedEvidenceError("bundle.json does not list the cells that the bundle holds.")
        results, recorded = [], {}
        for cell_id in index.cells:
            if not only(cell := evidence.cell(cell_id)):
                continue
            _check_references(cell, cell_id, digests)
            today, then = judge_cell(evidence, cell_id), evidence.recorded(cell_id)
            _check_agreement(evidence, today, then)
            results.append(today)
            recorded[cell_id] = then.verdict
        yield Audited(evidence, digests, results, recorded)


def _check_references(cell: CellRecord, cell_id: str, digests: dict[str, str]) -> None:
    named = {layout.tarball_path(plugin.sha256): plugin.sha256 for plugin in cell.plugins if plugin.sha256}
    named |= {
        f"hosts/{h.digest}/pnpm-lock.yaml": h.digest
        for h in (cell.host, *cell.resume_hosts)
        if h.digest and h.source == "npm"
    }
    for name, digest in named.items():
        if digests.get(name) != digest:
            raise DamagedEvidenceError(f"{name} is not the file that {cell_id} was run with.")
    if not CELL_ID.fullmatch(cell_id):
        raise DamagedEvidenceError(f"{cell_id!r} is not a cell id.")
    if cell.id != cell_id or any(not f"{attempt.folder}/".startswith(f"cells/{cell_id}/") for attempt in cell.attempts):
        raise DamagedEvidenceError(f"The record of {cell_id} belongs to another cell.")


def _check_agreement(evidence: Evidence, today: Result, then: Result) -> None:
    """Row counts and names are facts under every ruleset. Verdicts must agree only under the same one."""
    if today.rows != then.rows:
        counts = [f"{rows.before}, {rows.after_add}, {rows.after_remove}" for rows in (today.rows, then.rows)]
        raise DamagedEvidenceError(f"The dumps of {then.id} give the rows {counts[0]}, but {counts[1]} is recorded.")
    if (today.id, today.plugin, today.host) != (then.id, then.plugin, then.host):
        raise DamagedEvidenceError(f"The verdict of {today.id} names another plugin or host than its record.")
    if today.plugin.sha256:
        manifest = evidence.package(today.plugin.sha256).manifest
        if (manifest.name, manifest.version) != (today.plugin.name, today.plugin.version):
            raise DamagedEvidenceError(f"The tarball of {today.id} is another package than its record says.")
    if evidence.index.ruleset != RULESET:
        return
    kinds = [Counter((found.check, found.severity) for found in result.findings) for result in (today, then)]
    if (today.verdict, today.blame, today.observed, kinds[0]) != (then.verdict, then.blame, then.observed, kinds[1]):
        differing = ", ".join(sorted({check for check, _ in (kinds[0] - kinds[1]) + (kinds[1] - kinds[0])}))
        detail = f"its record gives {today.verdict}" + (f", and differs in {differing}" if differing else "")
        raise DamagedEvidenceError(f"The verdict of {then.id} ({then.verdict}) does not follow: {detail}.")
    stored = evidence.read(layout.cell_folder(today.id, layout.STATEMENT))
    if (stored and stored.translate(None, b" \n")) != ((due := statement(today)) and due.translate(None, b" \n")):
        raise DamagedEvidenceError(f"The in-toto statement of {today.id} does not follow from its record.")
