"""Whether the host and its control can carry a verdict at all."""

from collections.abc import Iterator

from dsh_installcheck.evidence.folder import Evidence
from dsh_installcheck.evidence.journal import Journal
from dsh_installcheck.evidence.record import CellRecord, Finding, Repair
from dsh_installcheck.formats.lockfile import strays
from dsh_installcheck.formats.messages import REGISTRY_FAULT, gist, row_failures
from dsh_installcheck.judge.case import Case, machine_fault
from dsh_installcheck.judge.catalogue import checks, finding, listed


def check_provisioning(evidence: Evidence, cell: CellRecord) -> Iterator[Finding]:
    journals = [evidence.journal(f"cells/{cell.id}/{name}") for name in ("fetch", "provision")]
    logs = [journal.log_path(step.name) for journal in journals for step in journal.steps if not step.ok]
    for problem in cell.problems:
        known = problem.check in checks() and checks()[problem.check].blame != "plugin"
        log = logs[-1] if logs else f"cells/{cell.id}/cell.json"
        yield finding(problem.check if known else "tool.error", problem.message, log=log, severity="error")
    host = cell.host
    if host.digest and host.reported_version != host.version:
        yield finding("host.inexact", f"dsh {host.version} says that it is {host.reported_version}.")
    if (
        host.digest
        and host.source == "npm"
        and host.resolve == "released"
        and (mixed := strays(evidence.lock(host.digest), host.version))
    ):
        yield finding("host.inexact", f"The lock of dsh {host.version} holds {listed(mixed)}.")
    if host.drift:
        yield finding("host.drift", f"{len(host.drift)} packages drifted since the release: {listed(host.drift, 12)}.")
    if host.age_exemptions:
        yield finding("host.young", f"Exempt from the minimum release age: {listed(host.age_exemptions)}.")
    for reason in cell.reruns:
        yield finding("tool.rerun", reason)


def check_control(case: Case) -> Iterator[Finding]:
    for purpose in ("base", "recheck"):
        if purpose in case.attempt.controls and (failure := control_failure(case, case.control(purpose))):
            yield failure
            return
    for repair in case.base.data("repairs", list[Repair]) or []:
        if not case.manifest.owns(repair.name):
            message = (
                f"The host's row {repair.id} cannot load, and was disabled with and without the plugin: {repair.error}"
            )
            yield finding("host.repaired", message, log=case.base.log_path("boot-try1"))
    for neighbour in case.cell.neighbours:
        owns = case.evidence.package(neighbour.sha256).manifest.owns
        for row in case.control_report.rows:
            if owns(row.name) and row.state == "failed":
                message = f"{neighbour.name}'s row {row.id} fails without {case.name}: {row.error}"
                yield finding("neighbour.broken", message, log=case.base.log_path("boot"))


def control_failure(case: Case, control: Journal) -> Finding | None:
    names = [step.name for step in control.steps if "-try" not in step.name]
    required = ["dump", "add", "remove", *(["boot"] if case.scenario.depth == "boot" else [])]
    worked = {name: control.booted(name) if name == "boot" else control.succeeded(name) for name in (*names, *required)}
    step = next((name for name, ok in worked.items() if not ok), None)
    if step is None:
        return None
    if fault := machine_fault(control, step):
        return fault
    log, path, host = control.log(step), control.log_path(step), case.cell.host
    if step != "boot" and REGISTRY_FAULT.search(log):
        return finding("registry.unavailable", f"The control's step {step} could not fetch: {gist(log)}", log=path)
    failed = " ".join(failure.name for failure in row_failures(log))
    neighbours = [plugin.name for plugin in case.cell.neighbours]
    if step.startswith("with-") or any(name in failed for name in neighbours):
        return finding(
            "neighbour.broken", f"Without {case.name}, {listed(neighbours)} already fails: {gist(log)}", log=path
        )
    report = control.report(step)
    if report and report.error:
        return finding("tool.error", f"The probe does not work on dsh {host.version}: {report.error}", log=path)
    if report and report.phase == "stalled":
        return finding("machine.timeout", f"dsh {host.version} did not start in time without the plugin.", log=path)
    drift = f" Drifted since the release: {listed(host.drift, 6)}." if host.drift else ""
    setting = " with the user's patch" if case.scenario.user_patch else ""
    message = f"dsh {host.version}{setting} fails at {step} without the plugin: {gist(log, lines=1)}{drift}"
    return finding("host.broken", message, log=path)
