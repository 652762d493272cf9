"""A second start in the same home, and the plugin's rows switched off and on."""

from collections.abc import Iterator

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.observation import Report
from dsh_installcheck.bundle.record import Finding, Result
from dsh_installcheck.catalogue import finding, restated
from dsh_installcheck.checks.conversation.facts import Toggle, new_faults, probed
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import Outcome
from dsh_installcheck.facts.row_states import describe_state
from dsh_installcheck.judge.faults import machine_fault
from dsh_installcheck.judge.stages import judge_stages


def summarise(attempt: Attempt, result: Result) -> None:
    failed = {found.check for found in result.findings}
    if attempt.uses and attempt.journal.step(layout.SECOND_START):
        result.use["second_start"] = "failed" if "restart.failed" in failed else "passed"
    if "restart.toggle" in failed or _toggled(attempt):
        result.use["toggle"] = "failed" if "restart.toggle" in failed else "passed"


def second_start(attempt: Attempt) -> Iterator[Finding]:
    if not (faults := new_faults(attempt, layout.SECOND_START, judge_stages)):
        return
    if attempt.restart_step == layout.SECOND_START:
        yield restated("restart.failed", "A second start in the same home fails", faults[0])
    elif still := new_faults(attempt, layout.WITH_VARIABLE, judge_stages):
        yield restated("restart.failed", "A second start fails, over what the first one left in the home", still[0])
    else:
        summary = "A start fails when DSH_HOME is not set, as for most users, and works again when it is"
        yield restated("restart.failed", summary, faults[0])


def toggle(attempt: Attempt) -> Iterator[Finding]:
    journal, step, seen = attempt.journal, attempt.restart_step, _toggled(attempt)
    if seen is None or (not seen.finished and machine_fault(journal, step, timeouts=False)):
        return
    outcome = _toggle_fault(seen, journal.report(step) or Report(""))
    if not seen.finished:
        outcome = Outcome(f"the host does not survive it: {attempt.explain(journal, step)}", journal.stderr(step))
    if outcome:
        message = f"The plugin cannot be switched off and on again, as the settings page does: {outcome.error}"
        at, cause = attempt.places(outcome.stack), attempt.cause(outcome.error)
        yield finding("restart.toggle", message, log=journal.report_path(step), cause=cause, at=at, quote=outcome.error)


def _toggle_fault(seen: Toggle, before: Report) -> Outcome | None:
    known, own = {fiber.error for fiber in before.nested}, {row.path for row in seen.rows}
    faults = [
        *([seen] if seen.error else []),
        *(
            Outcome(f"the row {row.id} is then {describe_state(row)}", row.stack)
            for row in seen.rows
            if row.state != "active"
        ),
        *(
            Outcome(f.error, f.stack)
            for f in seen.nested
            if f.owner in own and f.state == "failed" and f.error not in known
        ),
    ]
    return next(iter(faults), None)


def _toggled(attempt: Attempt) -> Toggle | None:
    return probed(attempt.journal, attempt.restart_step).toggle
