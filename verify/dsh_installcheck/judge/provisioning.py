"""Whether the cell got its toolchain, its plugins and an exact host."""

from collections.abc import Iterator

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import CellRecord, Finding
from dsh_installcheck.catalogue import checks, finding
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.hosts.kinds import kind_of


def check_provisioning(evidence: Evidence, cell: CellRecord) -> Iterator[Finding]:
    journals = [evidence.journal(layout.cell_folder(cell.id, name)) for name in (layout.FETCH, layout.PROVISION)]
    logs = [journal.log_path(step.name) for journal in journals for step in journal.steps if not step.ok]
    for problem in cell.problems:
        known = problem.check in checks() and checks()[problem.check].blame != "plugin"
        log = logs[-1] if logs else layout.cell_folder(cell.id, layout.RECORD)
        yield finding(problem.check if known else "tool.error", problem.message, log=log, severity="error")
    host = cell.host
    if host.digest and host.reported_version != host.version:
        yield finding("host.inexact", f"dsh {host.version} says that it is {host.reported_version}.")
    if host.digest and (mixed := kind_of(host.source).strays(host, evidence)):
        yield finding("host.inexact", f"The lock of dsh {host.version} holds {listed(mixed)}.")
    if host.drift:
        yield finding("host.drift", f"{len(host.drift)} packages drifted since the release: {listed(host.drift, 12)}.")
    if host.age_exemptions:
        yield finding("host.young", f"Exempt from the minimum release age: {listed(host.age_exemptions)}.")
    for reason in cell.reruns:
        yield finding("tool.rerun", reason)
