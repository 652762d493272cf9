"""A boot with the plugin, set against the control's. The probe and the process decide; log text only explains."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.observation import Report, RowState
from dsh_installcheck.bundle.record import Finding, Result, Severity
from dsh_installcheck.catalogue import errors, finding
from dsh_installcheck.checks.boot.absence import absent_rows
from dsh_installcheck.checks.boot.diagnosis import diagnose_failure, diagnose_waiting, is_broken_in_host
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import conversations
from dsh_installcheck.facts.ending import ending_of
from dsh_installcheck.facts.row_states import WORKING, describe_state, newly_broken, observed_own_rows, observed_rows
from dsh_installcheck.formats.messages import REFUSED_ROW, listed, plain
from dsh_installcheck.judge.faults import failure, host_fault, machine_fault

# A deadline proves a hang only if the host alone starts this much sooner.
HANG_MARGIN_SECONDS = 1.0

PROBED = ("boot.nested-failed", "boot.row-failed", "boot.row-pending")


def boot(attempt: Attempt) -> list[Finding]:
    journal, step = attempt.journal, attempt.steps.boot
    report, log = journal.report(step), journal.log_path(step)
    ending = ending_of(journal, step)
    if ending == "machine" or journal.step(step) is None:
        return [*filter(None, [machine_fault(journal, step)])]
    if report and report.phase == "stalled":
        return [structs.replace(_hang(attempt, journal, step, report), fatal=True)]
    rows = observed_rows(journal, step)
    found = [*_own_rows(attempt, rows, journal, step), *_other_rows(attempt, rows, report, log)]
    if report:
        found += [*_refused_host_rows(attempt, report, journal, step), *_nested(attempt, report, log)]
        if report.tools_error and not attempt.control_report.tools_error:
            message = f"With {attempt.name}, the host cannot list any tool: {report.tools_error}"
            found.append(finding("boot.tools", message, log=log))
        found += [
            finding("tool.error", f"A part of the probe failed: {error}", log=log) for error in report.part_errors
        ]
    # Some hosts exit over a row that failed, and that row's finding then says it all.
    if ending != "clean" and not (errors(found) and not (report and report.rows)):
        found.append(_ending(attempt, journal, step, report))
    if ending != "clean":
        found = [structs.replace(one, fatal=one.severity == "error") for one in found]
    found = [_with_best_log(one, journal, step) for one in found] if report else found
    # Newer hosts carry on over a row that could not write.
    record = journal.step(step)
    return (
        [fault] if errors(found) and record and record.shortage and (fault := machine_fault(journal, step)) else found
    )


def _with_best_log(found: Finding, journal: Journal, step: str) -> Finding:
    """Point the finding at the probe's report if the host printed nothing about the failure."""
    unprinted = found.check in PROBED and found.cause.partition("<plugin>")[0] not in journal.log(step)
    return structs.replace(found, log=journal.report_path(step)) if unprinted else found


def summarise(attempt: Attempt, result: Result) -> None:
    own = observed_own_rows(attempt)
    result.activation = {plain(row.id or row.name): plain(describe_state(row))[:300] for row in own}


def _own_rows(attempt: Attempt, rows: Sequence[RowState], journal: Journal, step: str) -> Iterator[Finding]:
    own, log = [row for row in rows if attempt.owns(row.id, row.name)], journal.log_path(step)
    for row in own:
        if row.state == "failed":
            yield diagnose_failure(attempt, row, log)
        elif row.state == "pending":
            yield diagnose_waiting(attempt, row, log)
        elif row.state not in WORKING:
            yield finding("boot.row-failed", f"The row {row.id} is {describe_state(row)} after start-up.", log=log)
    refused = [
        name for name in REFUSED_ROW.findall(journal.log(step)) if any(r.id == name for r in attempt.patch.inserted)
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
        if absent := [row.label for row in absent_rows(attempt)]:
            yield finding("rows.missing", f"The row {listed(absent)} is not in the running host.", log=log)
        elif attempt.patch.inserted and not own:
            yield finding("boot.row-disabled", "None of the plugin's rows was started: their group is disabled.")


def _other_rows(attempt: Attempt, rows: Sequence[RowState], report: Report | None, log: str) -> Iterator[Finding]:
    broken = [row for row in newly_broken(attempt, rows) if not attempt.owns(row.id, row.name)]
    if not broken:
        return
    control = attempt.control_report
    providers = {control.services.get(service, "").rpartition(":")[2] for row in broken for service in row.missing}
    names = {row.name for row in broken}
    suspects = providers | {row.id for row in control.rows if row.name in names}
    blamed = [entry for entry in attempt.patch.overrides if entry.target in suspects] or attempt.patch.overrides
    lines = listed(f"{entry.place}, which sets {listed(entry.keys)} of the row {entry.target}" for entry in blamed)
    states = "; ".join(f"{row.id or row.name} ({describe_state(row)})" for row in broken[:5])
    more = f" and {len(broken) - 5} more" if len(broken) > 5 else ""
    cause = f"{lines}, breaks" if lines else f"{attempt.name} breaks"
    yield finding("boot.host-rows", f"{cause} rows that work without it: {states}{more}.", log=log)


def _nested(attempt: Attempt, report: Report, log: str) -> Iterator[Finding]:
    own = {row.path: row.id for row in report.rows if attempt.owns(row.id, row.name)}
    known = {fiber.error for fiber in attempt.control_report.nested}
    for fiber in report.nested:
        if fiber.state == "failed" and fiber.owner in own:
            summary = f"A ctx.inject callback or child plugin of the row {own[fiber.owner]} failed"
            yield failure(attempt, "boot.nested-failed", summary, fiber, log)
        elif fiber.state == "failed" and fiber.error not in known:
            message = (
                f"A part of the row {fiber.owner.rpartition(':')[2]} fails only with {attempt.name}: {fiber.error}"
            )
            yield finding("boot.host-rows", message, log=log)
    # A service that the control has was lost with the plugin, and that has its own finding.
    absent = [
        name
        for fiber in report.nested
        if fiber.owner in own
        for name in fiber.missing
        if name not in attempt.control_report.services
    ]
    if broken := [name for name in absent if is_broken_in_host(attempt, name)]:
        yield finding(
            "tool.unobserved", f"A feature that needs {listed(broken)} did not start: that part of this host is broken."
        )
    if optional := [name for name in absent if name not in broken]:
        yield finding("boot.optional-service", f"An optional feature waits for {listed(optional)}, and did not start.")


def _refused_host_rows(attempt: Attempt, report: Report, journal: Journal, step: str) -> Iterator[Finding]:
    """Report host rows that are refused only with the plugin. The host shows them as disabled, or not at all."""
    lost = {row.id for row in attempt.control_report.rows if row.state == "active"}
    lost -= {row.id for row in report.rows if row.state != "disabled"}
    refused = [name for name in REFUSED_ROW.findall(journal.log(step)) if name in lost]
    if refused:
        message = (
            f"With {attempt.name}, the host refuses its own row {listed(refused)},"
            " which then loads another version of its package."
        )
        yield finding("boot.host-rows", message, log=journal.log_path(step))


def _hang(attempt: Attempt, journal: Journal, step: str, report: Report) -> Finding:
    rows = [row for row in observed_rows(journal, step) if row.state == "loading"]
    rows += [
        row for row in report.rows for fiber in report.nested if fiber.owner == row.path and fiber.state == "loading"
    ]
    patched = {entry.target for entry in attempt.patch.overrides}
    hung = [row.id for row in rows if attempt.owns(row.id, row.name) or row.id in patched]
    seconds, log = _seconds(journal, step), journal.log_path(step)
    if hung and seconds > _host_alone_seconds(attempt, journal) + HANG_MARGIN_SECONDS:
        return finding("boot.hang", f"The row {listed(hung)} is still loading after {seconds:.0f} s.", log=log)
    loading = listed(row.id for row in rows) or "the host"
    return finding(
        "machine.timeout", f"Start-up had not finished after {seconds:.0f} s: {loading} was still loading.", log=log
    )


def _ending(attempt: Attempt, journal: Journal, step: str, report: Report | None) -> Finding:
    if ending_of(journal, step) == "late":
        return _overdue(attempt, journal, step, report)
    fault = host_fault(attempt, journal, step, *_moment(journal, step, report))
    assert fault
    return fault


def _overdue(attempt: Attempt, journal: Journal, step: str, report: Report | None) -> Finding:
    seconds, log, phase = _seconds(journal, step), journal.log_path(step), report.phase if report else ""
    if phase == "observed" and attempt.scenario.terminal:
        message = f"The host with {attempt.name} was still running long after Ctrl-C."
        return finding("terminal.interrupt", message, log=log)
    if seconds < 2 * _host_alone_seconds(attempt, journal) + HANG_MARGIN_SECONDS:
        return finding("machine.timeout", f"The step {step} timed out after {seconds:.0f} s.", log=log)
    doing = {"settled": "stops answering", "observed": "never stops"}.get(phase, "never starts")
    return finding("boot.hang", f"With {attempt.name}, the host {doing}; it was ended after {seconds:.0f} s.", log=log)


def _moment(journal: Journal, step: str, report: Report | None) -> tuple[str, str]:
    """Give the check for a host that ended in this phase, and the phase in words."""
    if not (report and report.phase in ("settled", "observed")):
        return "boot.failed", "during start-up"
    if (use := conversations(journal, step).use) and use.turn.ended == "crashed":
        return "boot.crash", "during the first conversation"
    return "boot.crash", "shortly after start" if report.phase == "settled" else "while stopping"


def _seconds(journal: Journal, step: str) -> float:
    record = journal.step(step)
    return record.seconds if record else 0


def _host_alone_seconds(attempt: Attempt, journal: Journal) -> float:
    """Return the host's own boot time. The boot after removal had the same load; the control may be days old."""
    return _seconds(journal, layout.REBOOT) if journal.booted(layout.REBOOT) else _seconds(attempt.base, layout.BOOT)


def dialogue(attempt: Attempt) -> Iterator[Finding]:
    journal, step, lines = attempt.journal, attempt.steps.boot, attempt.scenario.dialogue
    played = journal.data(layout.note_of(step, layout.PLAYED), int)
    if played is not None and played < len(lines):
        message = f"The terminal never showed {lines[played].expect!r} (line {played + 1} of the dialogue)."
        yield finding("terminal.dialogue", message, log=journal.log_path(step))


JUDGE = sequence.Judge({sequence.DIALOGUE: dialogue, sequence.BOOT: boot}, summarise, notes={layout.PLAYED: int})
