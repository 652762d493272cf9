"""What is left after `dsh plugin remove`."""

from collections.abc import Iterator

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.attempt import Attempt
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.checks.removal.facts import DELETED, STORE_CHANGED
from dsh_installcheck.formats.messages import REGISTRY_FAULT, gist
from dsh_installcheck.judge.catalogue import finding, listed
from dsh_installcheck.judge.faults import machine_fault
from dsh_installcheck.judge.row_states import describe_state, newly_broken, observed_rows

# Their names hold times.
HOST_LOGS = "DSH_HOME/logs/"


def remove(attempt: Attempt) -> Iterator[Finding]:
    journal = attempt.journal
    if not journal.succeeded(layout.REMOVE):
        log = journal.log(layout.REMOVE)
        check = "registry.unavailable" if REGISTRY_FAULT.search(log) else "removal.remove"
        failure = finding(check, f"`dsh plugin remove` failed: {gist(log)}", log=journal.log_path(layout.REMOVE))
        yield machine_fault(journal, layout.REMOVE) or failure
    if journal.data(STORE_CHANGED, bool):
        message = (
            f"pnpm's store changed while {attempt.name} ran. It was this workspace's own, and has been thrown away."
        )
        yield finding("integrity.store", message, log=journal.log_path(layout.BOOT))


def residue(attempt: Attempt) -> Iterator[Finding]:
    journal = attempt.journal
    before, after = (source.data(layout.FILES, dict[str, str]) or {} for source in (attempt.base, journal))
    changed = sorted(path for path in after if after[path] != before.get(path))
    outside = [path for path in changed if not path.startswith("DSH_HOME/")]
    outside += [f"{path} (deleted)" for path in before if path not in after and not path.startswith("DSH_HOME/")]
    inside = [path for path in changed if path.startswith("DSH_HOME/")]
    listing, log = journal.note_path(layout.FILES), journal.log_path(layout.REBOOT)
    broken = newly_broken(attempt, observed_rows(journal, layout.REBOOT))
    if broken or not journal.booted(layout.REBOOT):
        reason = "; ".join(f"{row.id or row.name} {describe_state(row)}" for row in broken[:3]) or attempt.explain(
            journal, layout.REBOOT
        )
        left = f" Left behind: {listed(changed)}." if changed else ""
        report = journal.report(layout.REBOOT)
        if not changed and not broken and report and (report.error or report.phase == "stalled"):
            yield finding(
                "machine.timeout", "The boot after removal did not finish, though nothing was left behind.", log=log
            )
        else:
            failure = finding(
                "removal.boot", f"After removal, the host does not start properly: {reason}.{left}", log=log
            )
            yield machine_fault(journal, layout.REBOOT, timeouts=not changed) or failure
    if outside:
        yield finding("removal.outside", f"Changed outside DSH_HOME, and not undone: {listed(outside)}.", log=listing)
    if deleted := _deleted(attempt, [path for path in before if path.startswith("DSH_HOME/") and path not in after]):
        yield finding("removal.deleted", f"Deleted while {attempt.name} ran: {listed(deleted)}.", log=listing)
    if inside:
        yield finding("removal.data", f"Left after removal: {listed(inside)}.", log=listing)


def _deleted(attempt: Attempt, lacking: list[str]) -> list[str]:
    """`lacking` is what the control has and this workspace has not."""
    seen = attempt.journal.data(DELETED, list[str])
    if seen is None:
        return []
    # A host that did not start, or whose rows the plugin changes, may never have written its own files.
    as_the_control = attempt.journal.booted(layout.BOOT) and not attempt.patch.overrides and not attempt.repairs
    return [*seen, *(path for path in lacking if as_the_control and not path.startswith(HOST_LOGS))]
