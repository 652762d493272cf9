"""Judge whether the control works well enough to support a verdict."""

from collections.abc import Iterator

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding, Repair
from dsh_installcheck.catalogue import finding
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.judge.faults import control_failure


def baseline(attempt: Attempt) -> Iterator[Finding]:
    if failure := control_failure(attempt, attempt.base):
        yield failure
        return
    if not attempt.baseline:
        message = "The host's own dump holds no row that this tool can read."
        yield finding("tool.error", message, log=attempt.base.log_path(layout.DUMP))
    for repair in attempt.repairs:
        if not attempt.manifest.owns(repair.name):
            message = (
                f"The host's row {repair.id} cannot load, and was disabled with and without the plugin: {repair.error}"
            )
            yield finding("host.repaired", message, log=attempt.base.log_path(layout.earlier_try(layout.BOOT, 1)))
    for neighbour in attempt.cell.neighbours:
        owns = attempt.source.package(neighbour.sha256).manifest.owns
        for row in attempt.control_report.rows:
            if owns(row.name) and row.state == "failed":
                message = f"{neighbour.name}'s row {row.id} fails without {attempt.name}: {row.error}"
                yield finding("neighbour.broken", message, log=attempt.base.log_path(layout.BOOT))


def recheck(attempt: Attempt) -> Iterator[Finding]:
    if attempt.has_control(layout.RECHECK) and (failure := control_failure(attempt, attempt.control(layout.RECHECK))):
        yield failure


JUDGE = sequence.Judge(
    {sequence.CONTROL: baseline, sequence.RECHECK: recheck}, notes={layout.REPAIRS: list[Repair], layout.SILENT: bool}
)
