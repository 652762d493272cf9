"""What is left after `dsh plugin remove`."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import finding
from dsh_installcheck.checks.removal.facts import DELETED, STORE_CHANGED
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import conversations
from dsh_installcheck.facts.ending import ending_of
from dsh_installcheck.facts.row_states import describe_state, newly_broken, observed_rows
from dsh_installcheck.facts.traces import changed_files, files_of
from dsh_installcheck.formats.messages import gist, listed
from dsh_installcheck.judge.faults import host_fault, installer_fault

INSIDE, WORKING_FOLDER = "DSH_HOME/", "CWD/"
GENERATED = re.compile(r"[0-9a-f]*\d[0-9a-f]*")
# The host's logs are not compared, since their names hold times.
HOST_LOGS = "DSH_HOME/logs/"


def remove(attempt: Attempt) -> Iterator[Finding]:
    journal = attempt.journal
    if not journal.succeeded(layout.REMOVE):
        message = f"`dsh plugin remove` failed: {gist(journal.log(layout.REMOVE))}"
        yield installer_fault(journal, layout.REMOVE) or finding(
            "removal.remove", message, log=journal.log_path(layout.REMOVE)
        )
    if journal.data(STORE_CHANGED, bool):
        message = (
            f"pnpm's store changed while {attempt.name} ran. It was this workspace's own, and has been thrown away."
        )
        yield finding("integrity.store", message, log=journal.log_path(layout.BOOT))


def residue(attempt: Attempt) -> Iterator[Finding]:
    before, after = files_of(attempt.base), files_of(attempt.journal)
    if not (before and after):
        yield finding("tool.record", "The record does not list the files of the home.")
        return
    theirs = _neighbours_paths(attempt)
    changed = [path for path in changed_files(attempt) if not theirs(path)]
    lacking = [path for path in before if path not in after and not theirs(path)]
    added = [path for path in changed if path.startswith(WORKING_FOLDER) and path not in before]
    outside = [path for path in changed if not path.startswith(INSIDE) and path not in added]
    outside += [f"{path} (deleted)" for path in lacking if not path.startswith(INSIDE)]
    log = attempt.journal.note_path(layout.FILES)
    if outside:
        yield finding("removal.outside", f"Changed outside DSH_HOME, and not undone: {listed(outside)}.", log=log)
    if added:
        yield finding("removal.workspace", f"New in the user's working folder: {listed(added)}.", log=log)
    if deleted := [
        path for path in _deleted(attempt, [path for path in lacking if path.startswith(INSIDE)]) if not theirs(path)
    ]:
        yield finding("removal.deleted", f"Deleted while {attempt.name} ran: {listed(deleted)}.", log=log)
    if inside := [path for path in changed if path.startswith(INSIDE)]:
        yield finding("removal.data", f"Left after removal: {listed(inside)}.", log=log)


def boot_without(attempt: Attempt) -> Iterator[Finding]:
    journal, changed = attempt.journal, changed_files(attempt)
    broken, log = newly_broken(attempt, observed_rows(journal, layout.REBOOT)), journal.log_path(layout.REBOOT)
    if journal.booted(layout.REBOOT) and not broken:
        return
    report = journal.report(layout.REBOOT)
    if not changed and not broken and report and (report.error or report.phase == "stalled"):
        yield finding(
            "machine.timeout", "The boot after removal did not finish, though nothing was left behind.", log=log
        )
        return
    reason = "; ".join(f"{row.id or row.name} {describe_state(row)}" for row in broken[:3])
    left = f" Left behind: {listed(changed)}." if changed else ""
    message = (
        f"After removal, the host does not start properly: {reason or attempt.explain(journal, layout.REBOOT)}.{left}"
    )
    ending = ending_of(journal, layout.REBOOT)
    # A start that hangs is the plugin's fault only if the plugin has left something behind.
    if ending in ("unobserved", "machine") or (ending == "late" and not changed):
        yield from filter(None, [host_fault(attempt, journal, layout.REBOOT, "removal.boot", "after removal")])
    else:
        yield structs.replace(finding("removal.boot", message, log=log), fatal=ending != "clean")


def _neighbours_paths(attempt: Attempt) -> Callable[[str], bool]:
    """Return a test for the paths that the neighbours write. Their contents and generated names differ in each run."""
    bare, with_them = files_of(attempt.alone().base), files_of(attempt.base)
    written = [path for path in with_them if bare and with_them[path] != bare.get(path)]
    # The profile's own files are not excused, since adding and removing the plugin changes them too.
    shapes = {GENERATED.sub("", path) for path in written if not path.startswith(f"{INSIDE}profiles/")}
    folders = {str(folder) for path in written for folder in PurePosixPath(path).parents}
    own_folders = tuple(
        f"{folder}/" for folder in folders if not any(path.startswith(f"{folder}/") for path in bare) and "/" in folder
    )
    return lambda path: GENERATED.sub("", path) in shapes or path.startswith(own_folders)


def _deleted(attempt: Attempt, lacking: list[str]) -> list[str]:
    """List the files that the plugin deleted. `lacking` has those that the control has and this workspace lacks."""
    journal = attempt.journal
    seen = journal.data(DELETED, list[str])
    if seen is None:
        return []
    # A host that did not start, whose rows the plugin changes, or that asked no model may never have written its files.
    use, usual = conversations(journal, layout.BOOT).use, attempt.control_first_use
    talked = not usual or (
        use and use.turn.completed and use.turn.requests >= usual.turn.requests and journal.booted(layout.SECOND_START)
    )
    as_the_control = journal.booted(layout.BOOT) and talked and not attempt.patch.overrides and not attempt.repairs
    return [*seen, *(path for path in lacking if as_the_control and not path.startswith(HOST_LOGS))]


JUDGE = sequence.Judge(
    {sequence.REMOVE: remove, sequence.RESIDUE: residue, sequence.BOOT_WITHOUT: boot_without},
    notes={layout.FILES: dict[str, str], layout.HOST_STATE: dict[str, str], DELETED: list[str], STORE_CHANGED: bool},
)
