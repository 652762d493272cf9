"""A boot with the plugin, set against the control's. The probe and the process decide; log text only explains."""

from collections.abc import Iterator, Sequence

from dsh_installcheck.evidence.journal import Journal
from dsh_installcheck.evidence.observation import Report, RowState
from dsh_installcheck.evidence.record import Finding, Severity
from dsh_installcheck.formats.messages import DUPLICATE_ID, REFUSED_ROW, row_failures
from dsh_installcheck.judge.case import Case, machine_fault
from dsh_installcheck.judge.catalogue import errors, finding, listed
from dsh_installcheck.judge.diagnosis import diagnose_failure, diagnose_waiting

WORKING = ("active", "disabled")
# A deadline proves a hang only if the host alone starts this much sooner.
HANG_MARGIN_SECONDS = 1.0


def check_boot(case: Case, journal: Journal, step: str) -> list[Finding]:
    report, log = journal.report(step), journal.log_path(step)
    booted = journal.booted(step)
    if not booted and (fault := machine_fault(journal, step, timeouts=False)):
        return [fault]
    if report and report.phase == "stalled":
        return [_hang(case, journal, step, report)]
    rows = observed_rows(journal, step)
    found = [*_own_rows(case, rows, journal, step), *_other_rows(case, rows, report, log)]
    if report:
        found += _nested(case, report, log)
    if not booted and not (errors(found) and not (report and report.rows)):
        found.append(_ending(case, journal, step, report))
    return found


def observed_rows(journal: Journal, step: str) -> list[RowState]:
    """The probe's rows. A host that gave up before the probe could report names the failing ones itself."""
    report = journal.report(step)
    if report and report.rows:
        return [row for row in report.rows if not row.group and row.name != "cordis:include"]
    return [
        RowState(failure.id, failure.name, "pending", missing=failure.detail.split(", "))
        if failure.stage == "pending"
        else RowState(failure.id, failure.name, "failed", error=failure.detail)
        for failure in row_failures(journal.log(step))
    ]


def describe_state(row: RowState) -> str:
    details = {
        "failed": f"failed: {row.error}",
        "pending": f"waiting for {listed(row.missing)}",
        "loading": "still loading",
    }
    return details.get(row.state, row.state)


def newly_broken(case: Case, rows: Sequence[RowState]) -> list[RowState]:
    """By name, since rows that the host creates at run time get random ids."""
    already = {row.name for row in case.control_report.rows if row.state not in WORKING}
    return [row for row in rows if row.state not in WORKING and row.name not in already]


def _own_rows(case: Case, rows: Sequence[RowState], journal: Journal, step: str) -> Iterator[Finding]:
    own, log = [row for row in rows if case.owns(row.id, row.name)], journal.log_path(step)
    for row in own:
        if row.state == "failed":
            yield diagnose_failure(case, row, log)
        elif row.state == "pending":
            yield diagnose_waiting(case, row, log)
        elif row.state not in WORKING:
            yield finding("boot.row-failed", f"The row {row.id} is {describe_state(row)} after start-up.", log=log)
    refused = [
        name for name in REFUSED_ROW.findall(journal.log(step)) if any(r.id == name for r in case.patch.inserted)
    ]
    if refused:
        yield finding(
            "rows.skipped", f"The host refused the row {listed(refused)} at boot, over its version range.", log=log
        )
    elif disabled := [row.id for row in own if row.state == "disabled"]:
        severity: Severity = "warning" if len(disabled) == len(own) else "note"
        yield finding(
            "boot.row-disabled", f"The row {listed(disabled)} is disabled, and was not run.", severity=severity
        )
    if journal.booted(step) and not refused:
        present = {row.id for row in rows}
        wanted = [row.id for row in case.patch.inserted if row.id and not row.is_group and not row.parents]
        if absent := [row_id for row_id in wanted if row_id not in present]:
            yield finding("rows.missing", f"The row {listed(absent)} is not in the running host.", log=log)
        elif case.patch.inserted and not own:
            yield finding("boot.row-disabled", "None of the plugin's rows was started: their group is disabled.")


def _other_rows(case: Case, rows: Sequence[RowState], report: Report | None, log: str) -> Iterator[Finding]:
    broken = [row for row in newly_broken(case, rows) if not case.owns(row.id, row.name)]
    if not broken:
        return
    control = case.control_report
    providers = {control.services.get(service, "").rpartition(":")[2] for row in broken for service in row.missing}
    names = {row.name for row in broken}
    suspects = providers | {row.id for row in control.rows if row.name in names}
    blamed = [entry for entry in case.patch.overrides if entry.target in suspects] or case.patch.overrides
    lines = listed(f"{entry.place}, which sets {listed(entry.keys)} of the row {entry.target}" for entry in blamed)
    states = "; ".join(f"{row.id or row.name} ({describe_state(row)})" for row in broken[:5])
    more = f" and {len(broken) - 5} more" if len(broken) > 5 else ""
    cause = f"{lines}, breaks" if lines else f"{case.name} breaks"
    yield finding("boot.host-rows", f"{cause} rows that work without it: {states}{more}.", log=log)


def _nested(case: Case, report: Report, log: str) -> Iterator[Finding]:
    own = {row.path: row.id for row in report.rows if case.owns(row.id, row.name)}
    known = {fiber.error for fiber in case.control_report.nested}
    for fiber in report.nested:
        if fiber.state == "failed" and fiber.owner in own:
            message = f"A ctx.inject callback or child plugin of the row {own[fiber.owner]} failed: {fiber.error}"
            yield finding("boot.nested-failed", message, log=log, cause=case.cause(fiber.error))
        elif fiber.state == "failed" and fiber.error not in known:
            message = f"A part of the row {fiber.owner.rpartition(':')[2]} fails only with {case.name}: {fiber.error}"
            yield finding("boot.host-rows", message, log=log)
    if absent := [name for fiber in report.nested if fiber.owner in own for name in fiber.missing]:
        yield finding("boot.optional-service", f"An optional feature waits for {listed(absent)}, and did not start.")


def _hang(case: Case, journal: Journal, step: str, report: Report) -> Finding:
    rows = [row for row in observed_rows(journal, step) if row.state == "loading"]
    rows += [
        row for row in report.rows for fiber in report.nested if fiber.owner == row.path and fiber.state == "loading"
    ]
    patched = {entry.target for entry in case.patch.overrides}
    hung = [row.id for row in rows if case.owns(row.id, row.name) or row.id in patched]
    seconds, log = _seconds(journal, step), journal.log_path(step)
    if hung and seconds > _host_alone_seconds(case, journal) + HANG_MARGIN_SECONDS:
        return finding("boot.hang", f"The row {listed(hung)} is still loading after {seconds:.0f} s.", log=log)
    loading = listed(row.id for row in rows) or "the host"
    return finding(
        "machine.timeout", f"Start-up had not finished after {seconds:.0f} s: {loading} was still loading.", log=log
    )


def _ending(case: Case, journal: Journal, step: str, report: Report | None) -> Finding:
    record, log = journal.step(step), journal.log_path(step)
    assert record
    if report and report.error:
        return finding("tool.error", f"The probe failed: {report.error}", log=log)
    if record.timed_out and report and report.phase == "observed" and case.scenario.terminal:
        return finding("terminal.interrupt", f"The host with {case.name} was still running long after Ctrl-C.", log=log)
    if record.timed_out:
        if record.seconds < 2 * _host_alone_seconds(case, journal) + HANG_MARGIN_SECONDS:
            return finding("machine.timeout", f"The step {step} timed out after {record.seconds:.0f} s.", log=log)
        doing = {"settled": "stops answering", "observed": "never stops"}.get(
            report.phase if report else "", "never starts"
        )
        return finding(
            "boot.hang", f"With {case.name}, the host {doing}; it was ended after {record.seconds:.0f} s.", log=log
        )
    duplicate = DUPLICATE_ID.search(journal.log(step))
    reason = f"two rows have the id {duplicate[1]}" if duplicate else case.explain(journal, step)
    if report and report.phase in ("settled", "observed"):
        check, when = "boot.crash", "shortly after start" if report.phase == "settled" else "while stopping"
    else:
        check, when = "boot.failed", "during start-up"
    message = f"With {case.name}, the host exited {record.exit} {when}: {reason}"
    return finding(check, message, log=log, cause=case.cause(reason))


def _seconds(journal: Journal, step: str) -> float:
    record = journal.step(step)
    return record.seconds if record else 0


def _host_alone_seconds(case: Case, journal: Journal) -> float:
    """The boot after removal ran moments later, under the same load. The control may be days old."""
    return _seconds(journal, "reboot") if journal.booted("reboot") else _seconds(case.base, "boot")
