"""A second start in the same home, and the plugin's rows switched off and on."""

from collections.abc import Iterator

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.observation import Outcome, Report
from dsh_installcheck.bundle.record import Finding, Result
from dsh_installcheck.catalogue import restated
from dsh_installcheck.checks.conversation.facts import Toggle, new_faults, probed
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.row_states import describe_state
from dsh_installcheck.judge.faults import failure, host_fault
from dsh_installcheck.judge.stages import judge_stages


def summarise(attempt: Attempt, result: Result) -> None:
    failed = {found.check for found in result.findings}
    if attempt.uses and attempt.journal.step(layout.SECOND_START):
        result.use["second_start"] = "failed" if "restart.failed" in failed else "passed"
    if toggled := _toggled(attempt):
        result.use["toggle"] = "passed" if toggled.finished and "restart.toggle" not in failed else "failed"


def second_start(attempt: Attempt) -> Iterator[Finding]:
    yield from _failed_start(attempt)
    for step in (layout.SECOND_START, layout.WITH_VARIABLE):
        if (report := attempt.journal.report(step)) and report.watched:
            toggled = probed(attempt.journal, step).toggle
            when = "when the plugin was switched off and on again" if toggled else "at the end of a second start"
            yield from filter(None, [host_fault(attempt, attempt.journal, step, "restart.failed", when)])


def _failed_start(attempt: Attempt) -> Iterator[Finding]:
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
    if seen and (outcome := _toggle_fault(seen, journal.report(step) or Report(""))):
        summary = "The plugin cannot be switched off and on again, as the settings page does"
        yield failure(attempt, "restart.toggle", summary, outcome, journal.report_path(step), "warning")


def _toggle_fault(seen: Toggle, before: Report) -> Outcome | None:
    known, own = {fiber.error for fiber in before.nested}, {row.path for row in seen.rows}
    faults = [
        *([seen] if seen.error else []),
        *(
            Outcome(f"the row {row.id} is then {describe_state(row)}", row.stack)
            for row in seen.rows
            if row.state != "active"
        ),
        *(one for one in seen.nested if one.owner in own and one.state == "failed" and one.error not in known),
    ]
    return next(iter(faults), None)


def _toggled(attempt: Attempt) -> Toggle | None:
    return probed(attempt.journal, attempt.restart_step).toggle
