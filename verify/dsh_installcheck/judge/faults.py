"""Findings that several topics make in the same way."""

from collections.abc import Mapping

from msgspec import structs

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.observation import Outcome, Throw
from dsh_installcheck.bundle.record import Finding, Severity
from dsh_installcheck.catalogue import finding
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.ending import KILLED, by_the_machine, ending_of, fatal_throw
from dsh_installcheck.facts.throws import is_programming_error
from dsh_installcheck.formats.installer_errors import InstallerError, check_for
from dsh_installcheck.formats.messages import DUPLICATE_ID, IMPORTED_BY_HOST, PROBE_ROW, gist, listed, row_failures
from dsh_installcheck.hosts.kinds import kind_of


def failure(
    attempt: Attempt, check: str, summary: str, outcome: Outcome, log: str, severity: Severity | None = None
) -> Finding:
    """Report an error that was met in the plugin's use, with its cause and its place."""
    reason = outcome.describe()
    if IMPORTED_BY_HOST.search(reason):
        return finding(
            "host.missing-part", f"{summary}, in host code that cannot load: {reason}", log=log, severity=severity
        )
    return _placed(attempt, check, summary, outcome, log, severity)


def _placed(
    attempt: Attempt, check: str, summary: str, outcome: Outcome, log: str, severity: Severity | None
) -> Finding:
    reason = outcome.describe()
    at = attempt.places(f"{outcome.stack}\n{outcome.thrown.stack if outcome.thrown else ''}")
    found = finding(
        check, f"{summary}: {reason}", log=log, cause=attempt.cause(reason), quote=reason, severity=severity, at=at
    )
    found.mistake = is_programming_error(attempt, outcome.thrown)
    return found


def caught(attempt: Attempt, subject: str, throw: Throw, log: str) -> Finding:
    """Report a mistake that something has caught. A finding that shows what came of it takes this one's place."""
    message = f"{subject} hits a mistake in its own code, and goes on: {throw.error}"
    return finding(
        "code.caught", message, log=log, cause=throw.error.partition(": ")[2], at=attempt.places(throw.stack)
    )


def host_fault(attempt: Attempt, journal: Journal, step: str, check: str, when: str) -> Finding | None:
    """Report a host with the plugin that did not end cleanly. `check` is for an end that is the plugin's doing."""
    ending, record, report = ending_of(journal, step), journal.step(step), journal.report(step)
    if ending == "clean":
        return None
    if ending == "unobserved" and report and report.error:
        return finding("tool.error", f"The probe failed: {report.error}", log=journal.log_path(step))
    if record is None or ending in ("machine", "late"):
        return machine_fault(journal, step)
    printed = journal.stderr(step)
    how = "gave up, and did not exit," if report and report.abandoned else f"exited {record.exit}"
    duplicate = DUPLICATE_ID.search(journal.log(step))
    reason = f"two rows have the id {duplicate[1]}" if duplicate else attempt.explain(journal, step)
    summary, outcome = f"With {attempt.name}, the host {how} {when}", Outcome(reason, printed, fatal_throw(printed))
    # A dying host also lists the rows that are broken without the plugin, so its log is no evidence for an excuse.
    found = _placed(attempt, check, summary, outcome, journal.log_path(step), "error")
    found.fatal = True
    return found


def machine_fault(journal: Journal, step_name: str) -> Finding | None:
    """Return a finding if any command failed because of the machine or this tool, and not the plugin."""
    step, log = journal.step(step_name), journal.log_path(step_name)
    if step is None:
        return finding("tool.error", f"The step {step_name} is not in the record.", log=log)
    if how := by_the_machine(step):
        return finding("machine.resources", f"The step {step_name} {how}.", log=log)
    if step.timed_out or step.exit is None:
        return finding("machine.timeout", f"The step {step_name} timed out after {step.seconds:.0f} s.", log=log)
    return None


def installer_fault(journal: Journal, step_name: str) -> Finding | None:
    """Return a finding if a `dsh plugin` command failed because of the machine or a registry."""
    step, log = journal.step(step_name), journal.log(step_name)
    if step is None or step.timed_out or step.exit in KILLED or step.over_limit:
        return machine_fault(journal, step_name)
    if (fault := InstallerError.of(log).fault) is None:
        return None
    what = "ran out of disk, memory or file handles" if fault == "machine" else "could not fetch"
    # A download that does not match is `registry.integrity` only where this tool asked for it.
    check = check_for("refused" if fault == "integrity" else fault)
    return finding(check, f"The step {step_name} {what}: {gist(log)}", log=journal.log_path(step_name))


def not_added_again(journal: Journal) -> Finding:
    """Report a failed install in a later home. The first install worked, so the plugin is not blamed."""
    return installer_fault(journal, layout.ADD) or finding("tool.error", "The plugin could not be added again.")


def control_failure(attempt: Attempt, control: Journal) -> Finding | None:
    step = attempt.failed_step(control)
    if step is None:
        return None
    installs = step in (layout.INIT, layout.ADD, layout.REMOVE) or step.startswith(layout.NEIGHBOUR)
    log, path, host = control.log(step), control.log_path(step), attempt.cell.host
    if control.data(layout.note_of(step, layout.SILENT), bool) or any(row.id == PROBE_ROW for row in row_failures(log)):
        message = (
            f"The probe never reported on dsh {host.version}, so this tool, not the plugin,"
            f" needs attention: {gist(log)}"
        )
        return finding("tool.error", message, log=path)
    if fault := (installer_fault if installs else machine_fault)(control, step):
        return fault
    neighbours = [plugin.name for plugin in attempt.cell.neighbours]
    if neighbours and (step.startswith(layout.NEIGHBOUR) or _works_without_neighbours(attempt, log)):
        return finding(
            "neighbour.broken", f"Without {attempt.name}, {listed(neighbours)} already fails: {gist(log)}", log=path
        )
    report = control.report(step)
    if report and report.error:
        return finding(
            "tool.error",
            f"The probe does not work on dsh {host.version}, so this tool, not the plugin, needs attention:"
            f" {report.error}",
            log=path,
        )
    if report and report.phase == "stalled":
        return finding("machine.timeout", f"dsh {host.version} did not start in time without the plugin.", log=path)
    drift = f" Drifted since the release: {listed(host.drift, 6)}." if host.drift else ""
    setting = " with the user's patch" if attempt.scenario.user_patch else ""
    message = f"dsh {host.version}{setting} fails at {step} without the plugin: {gist(log, lines=1)}{drift}"
    if attempt.cell.isolated and not kind_of(host.source).published:
        message += " The sandbox shows only the host's own packages. If it needs other files, pass --trust-plugins."
    return finding("host.broken", message, log=path)


def _works_without_neighbours(attempt: Attempt, log: str) -> bool:
    alone = attempt.alone()
    if alone.has_control(layout.BASE):
        return alone.failed_step(alone.base) is None
    # No control ran without the neighbours, so only the log can show that one of them failed.
    return any(plugin.name in row.name for row in row_failures(log) for plugin in attempt.cell.neighbours)


def absent_file(attempt: Attempt, path: str, role: str, log: str = "") -> Finding:
    """Report a file that the tarball lacks, and say whether `files` left it out or it was never built."""
    subject, plugin = f"{path}, {role},", attempt.cell.plugin
    if path in plugin.unpacked:
        message = f'{subject} is in the folder but not in the tarball: "files" or an ignore file leaves it out.'
        return finding("packaging.file-left-out", message, log=log)
    # If the plugin came as a tarball, its folder is unknown, so either reason is possible.
    reason = "it was never built" if plugin.packed_by else 'it was never built, or "files" leaves it out'
    found = finding("packaging.not-built", f"{subject} is not in the tarball: {reason}.", log=log)
    if "build" not in attempt.manifest.table("scripts") or not plugin.packed_by or attempt.scenario.build:
        return found
    for_users = "Commit the build, since an install from git runs none. " if plugin.as_git else ""
    return structs.replace(found, remedy=f"{for_users}Pass --build to have the build script run first, in a copy.")


def listed_ranges(ranges: Mapping[str, str]) -> str:
    return listed(f"{name} {wanted}" for name, wanted in ranges.items())
