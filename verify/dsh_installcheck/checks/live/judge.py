from collections.abc import Iterator

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.observation import Report
from dsh_installcheck.bundle.record import Finding, Result
from dsh_installcheck.catalogue import finding
from dsh_installcheck.checks.live.facts import STEP, WORKSPACE, Change, Probed
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import Outcome, conversations
from dsh_installcheck.facts.progress import installs_live
from dsh_installcheck.facts.row_states import WORKING, describe_state, newly_broken
from dsh_installcheck.judge.faults import machine_fault


def live(attempt: Attempt) -> Iterator[Finding]:
    journal, seen = attempt.apart(WORKSPACE).journal, _seen(attempt)
    log = journal.report_path(STEP)
    for check, doing, change in (
        ("live.add", "added to", seen.live_add),
        ("live.remove", "removed from", seen.live_remove),
    ):
        if change and (fault := _fault(attempt, change)):
            message = f"When the plugin is {doing} a running host, {fault.error}"
            yield finding(
                check,
                message,
                log=log,
                cause=attempt.cause(fault.error),
                quote=fault.error,
                at=attempt.places(fault.stack),
            )
            return
    if not (seen.live_remove and seen.live_remove.application == "applied"):
        last = seen.live_remove or seen.live_add or Change()
        why = (
            "the host asks for a restart"
            if last.application == "restart-required"
            else last.error or "it did not finish"
        )
        yield finding(
            "use.unobserved", f"Adding and removing the plugin in a running host was not observed: {why[:300]}"
        )


def _fault(attempt: Attempt, change: Change) -> Outcome | None:
    """Return what is wrong after a change, unless the plugin's ordinary start has the same fault."""
    journal, cold = attempt.apart(WORKSPACE).journal, attempt.journal.report(layout.BOOT) or Report("")
    known = {row.name for row in cold.rows if row.state not in WORKING}
    if not change.application:
        crashed = not (journal.booted(STEP) or machine_fault(journal, STEP))
        return Outcome(f"the host exits: {attempt.explain(journal, STEP)}", journal.stderr(STEP)) if crashed else None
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
