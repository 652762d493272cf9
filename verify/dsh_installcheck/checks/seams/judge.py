"""What the plugin assumes about the host's packages."""

from collections.abc import Iterator

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding, Result
from dsh_installcheck.catalogue import finding
from dsh_installcheck.checks.seams.facts import CONTROL, Probed, SeamState
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.scenario.model import Seam


def summarise(attempt: Attempt, result: Result) -> None:
    """Fill in the state of each seam. Seams with the same label share a line, which shows any unexpected state."""
    for seam, state in _observed(attempt):
        if result.seams.get(label := seam.label or seam.subject, "present") in ("present", "absent", "no such package"):
            result.seams[label] = _describe(seam, state)


def seams(attempt: Attempt) -> Iterator[Finding]:
    control, version = attempt.control(CONTROL), attempt.cell.host.version
    log = control.report_path(layout.BOOT)
    if not _observed(attempt):
        yield finding(
            "seam.unreadable",
            f"The seams were not read: {attempt.explain(control, layout.BOOT)}",
            log=control.log_path(layout.BOOT),
        )
    for seam, state in _observed(attempt):
        if state.error:
            yield finding("seam.unreadable", f"Cannot check {seam.subject}: {state.error}", log=log)
        elif state.found != seam.present:
            fact = "has" if state.found else "lacks" if state.has_package else "has no such package for"
            named = f" ({seam.label})" if seam.label else ""
            yield finding("seam.broken", f"dsh {version} {fact} {seam.subject}{named}.", log=log, cause=seam.subject)


def _observed(attempt: Attempt) -> list[tuple[Seam, SeamState]]:
    report = attempt.control(CONTROL).probed(layout.BOOT, Probed)
    return list(zip(attempt.scenario.seam, report.seams if report else [], strict=False))


def _describe(seam: Seam, state: SeamState) -> str:
    if state.error:
        return "unreadable"
    fact = "present" if state.found else "absent" if state.has_package else "no such package"
    return fact if state.found == seam.present else f"{fact} (unexpected)"


JUDGE = sequence.Judge({sequence.SEAMS: seams}, summarise, notes={layout.PROBE: Probed})
