"""What the plugin assumes about the host's packages."""

from collections.abc import Iterator

from dsh_installcheck.evidence.observation import SeamState
from dsh_installcheck.evidence.record import Finding
from dsh_installcheck.judge.case import Case
from dsh_installcheck.judge.catalogue import finding
from dsh_installcheck.scenario.model import Seam


def seam_states(case: Case) -> dict[str, str]:
    return {seam.label: _describe(seam, state) for seam, state in _observed(case)}


def check_seams(case: Case) -> Iterator[Finding]:
    control, version = case.control("seams"), case.cell.host.version
    log = f"{control.folder}/boot.probe.json"
    if case.scenario.seam and not _observed(case):
        yield finding(
            "seam.unreadable", f"The seams were not read: {case.explain(control, 'boot')}", log=control.log_path("boot")
        )
    for seam, state in _observed(case):
        if state.error:
            yield finding("seam.unreadable", f"Cannot check {seam.label}: {state.error}", log=log)
        elif state.found != seam.present:
            fact = "has" if state.found else "lacks" if state.has_package else "has no such package for"
            yield finding("seam.broken", f"dsh {version} {fact} {seam.label}.", log=log, cause=seam.label)


def _observed(case: Case) -> list[tuple[Seam, SeamState]]:
    report = case.control("seams").report("boot")
    return list(zip(case.scenario.seam, report.seams if report else [], strict=False))


def _describe(seam: Seam, state: SeamState) -> str:
    if state.error:
        return "unreadable"
    fact = "present" if state.found else "absent" if state.has_package else "no such package"
    return fact if state.found == seam.present else f"{fact} (unexpected)"
