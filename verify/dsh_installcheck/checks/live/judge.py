from collections.abc import Iterator

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.observation import Outcome, Report
from dsh_installcheck.bundle.record import Finding, Result
from dsh_installcheck.catalogue import finding
from dsh_installcheck.checks.live.facts import STEP, WORKSPACE, Change, Probed
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import conversations
from dsh_installcheck.facts.progress import installs_live
from dsh_installcheck.facts.row_states import WORKING, describe_state, newly_broken
from dsh_installcheck.formats.messages import gist, listed
from dsh_installcheck.judge.faults import failure, host_fault, installer_fault


def live(attempt: Attempt) -> Iterator[Finding]:
    journal, seen = attempt.apart(WORKSPACE).journal, _seen(attempt)
    if unfinished := _unfinished(attempt, journal, seen):
        yield unfinished
        return
    for check, doing, change in (
        ("live.add", "added to", seen.live_add),
        ("live.remove", "removed from", seen.live_remove),
    ):
        if change and (fault := _fault(attempt, change)):
            summary = f"When the plugin is {doing} a running host"
            yield failure(attempt, check, summary, fault, journal.report_path(STEP), "warning")
            return
    last = seen.live_remove or seen.live_add or Change()
    if last.application != "applied":
        why = "the host asks for a restart" if last.application == "restart-required" else last.error
        yield finding(
            "use.unobserved", f"Adding and removing the plugin in a running host was not observed: {why[:300]}"
        )


def _unfinished(attempt: Attempt, journal: Journal, seen: Probed) -> Finding | None:
    if journal and journal.step(STEP) is None:
        last = journal.steps[-1].name
        message = f"The step {last}, before the live install, failed: {gist(journal.log(last))}"
        return installer_fault(journal, last) or finding("tool.error", message, log=journal.log_path(last))
    if seen.live_remove:
        check, when = "live.remove", "when the plugin was removed while it ran"
    elif seen.live_add:
        check, when = "live.add", "when the plugin was added while it ran"
    else:
        check, when = "tool.error", "before the plugin was added to it"
    if fault := host_fault(attempt, journal, STEP, check, when):
        return fault
    change = seen.live_remove or seen.live_add
    if change and change.stuck and not any(map(attempt.manifest.owns, change.stuck)):
        message = f"The live install did not finish, since the host waits for {listed(change.stuck)}."
        return finding("machine.timeout", message, log=journal.report_path(STEP))
    if (report := journal.report(STEP)) and report.part_errors:
        message = f"The live install did not finish: {report.part_errors[0]}"
        return finding("tool.error", message, log=journal.report_path(STEP))
    return None


def _fault(attempt: Attempt, change: Change) -> Outcome | None:
    """Return what is wrong after a change, unless the plugin's ordinary start has the same fault."""
    cold = attempt.journal.report(layout.BOOT) or Report("")
    known = {row.name for row in cold.rows if row.state not in WORKING}
    if change.stuck:
        return Outcome(f"the host waits for {listed(change.stuck)} without end")
    if change.application == "failed" and not (
        change.by_installer or known - {row.name for row in attempt.control_report.rows}
    ):
        return Outcome(f"the host reports a failure: {change.error}", change.error)
    errors = {fiber.error for fiber in (*cold.nested, *attempt.control_report.nested)}
    first = conversations(attempt.journal, layout.BOOT).use
    faults = [
        *(
            Outcome(f"the row {row.id} is {describe_state(row)}", row.stack)
            for row in newly_broken(attempt, change.rows)
            if row.name not in known
        ),
        *(
            Outcome(f"a part of it fails: {one.error}", one.stack)
            for one in change.nested
            if one.state == "failed" and one.error not in errors
        ),
    ]
    if change.turn and change.turn.ended == "error" and (first is None or first.turn.completed):
        faults.append(Outcome(f"the next turn fails: {change.turn.error}", change.turn.stack))
    return next(iter(faults), None)


def _seen(attempt: Attempt) -> Probed:
    return attempt.apart(WORKSPACE).journal.probed(STEP, Probed) or Probed()


def summarise(attempt: Attempt, result: Result) -> None:
    removal = _seen(attempt).live_remove if installs_live(attempt) and WORKSPACE not in attempt.distrusted else None
    if any(found.check.startswith("live.") for found in result.findings):
        result.use["live_install"] = "failed"
    elif removal and removal.application == "applied":
        result.use["live_install"] = "passed"


JUDGE = sequence.Judge({sequence.LIVE: live}, summarise, notes={layout.PROBE: Probed})
