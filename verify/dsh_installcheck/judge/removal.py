"""What is left after `dsh plugin remove`."""

from collections.abc import Iterator

from dsh_installcheck.evidence.journal import Journal
from dsh_installcheck.evidence.record import Finding
from dsh_installcheck.formats.messages import REGISTRY_FAULT, gist
from dsh_installcheck.judge.activation import describe_state, newly_broken, observed_rows
from dsh_installcheck.judge.case import Case, machine_fault
from dsh_installcheck.judge.catalogue import finding, listed
from dsh_installcheck.judge.rows import check_restored


def check_removal(case: Case, journal: Journal) -> Iterator[Finding]:
    if not journal.succeeded("remove"):
        log = journal.log("remove")
        check = "registry.unavailable" if REGISTRY_FAULT.search(log) else "removal.remove"
        failure = finding(check, f"`dsh plugin remove` failed: {gist(log)}", log=journal.log_path("remove"))
        yield machine_fault(journal, "remove") or failure
        return
    yield from check_restored(case, journal)
    if case.scenario.depth == "boot":
        yield from _residue(case, journal)
    if journal.data("store-changed", bool):
        message = f"pnpm's store changed while {case.name} ran. It was this workspace's own, and has been thrown away."
        yield finding("integrity.store", message, log=journal.log_path("boot"))


def _residue(case: Case, journal: Journal) -> Iterator[Finding]:
    before, after = (source.data("files", dict[str, str]) or {} for source in (case.base, journal))
    changed = sorted(path for path in after if after[path] != before.get(path))
    outside = [path for path in changed if not path.startswith("DSH_HOME/")]
    outside += [f"{path} (deleted)" for path in before if path not in after and path.startswith("HOME/")]
    inside = [path for path in changed if path.startswith("DSH_HOME/")]
    listing, log = f"{journal.folder}/files.json", journal.log_path("reboot")
    broken = newly_broken(case, observed_rows(journal, "reboot"))
    if broken or not journal.booted("reboot"):
        reason = "; ".join(f"{row.id or row.name} {describe_state(row)}" for row in broken[:3]) or case.explain(
            journal, "reboot"
        )
        left = f" Left behind: {listed(changed)}." if changed else ""
        report = journal.report("reboot")
        if not changed and not broken and report and (report.error or report.phase == "stalled"):
            yield finding(
                "machine.timeout", "The boot after removal did not finish, though nothing was left behind.", log=log
            )
        else:
            failure = finding(
                "removal.boot", f"After removal, the host does not start properly: {reason}.{left}", log=log
            )
            yield machine_fault(journal, "reboot", timeouts=not changed) or failure
    if outside:
        yield finding("removal.outside", f"Changed outside DSH_HOME, and not undone: {listed(outside)}.", log=listing)
    if inside:
        yield finding("removal.data", f"Left after removal: {listed(inside)}.", log=listing)
