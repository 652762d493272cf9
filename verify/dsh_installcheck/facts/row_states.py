"""The rows of a running host."""

from collections.abc import Sequence

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.observation import Report, RowState
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.ending import fatal_throw
from dsh_installcheck.formats.messages import RowFailure, listed, row_failures

WORKING = ("active", "disabled")


def observed_rows(journal: Journal, step: str) -> list[RowState]:
    """Return the rows that the probe saw. If the host exited before that, return the failures in its log."""
    report = journal.report(step)
    if report and report.rows:
        # A group counts only where it is itself what keeps its rows from running.
        return [
            row
            for row in report.rows
            if row.name != "cordis:include"
            and not (row.group and (row.state in WORKING or _fails_through_a_child(row, report)))
        ]
    return [_logged_row(failure, journal.stderr(step)) for failure in row_failures(journal.log(step))]


def _logged_row(failure: RowFailure, log: str) -> RowState:
    if failure.stage == "pending":
        return RowState(id=failure.id, name=failure.name, state="pending", missing=failure.detail.split(", "))
    thrown = fatal_throw(log, quoted_in=failure.detail)
    return RowState(failure.detail, log, thrown, id=failure.id, name=failure.name, state="failed")


def observed_own_rows(attempt: Attempt) -> list[RowState]:
    return [row for row in observed_rows(attempt.journal, layout.BOOT) if attempt.owns(row.id, row.name)]


def module_name(name: str) -> str:
    """Return a row's name, or "" for a path. Newer hosts rewrite a path to a file URL, and a record may hide it."""
    return "" if name.startswith((".", "/", "file:", "<")) else name


def _fails_through_a_child(group: RowState, report: Report) -> bool:
    causes = [row.error.partition(": ")[2] for row in report.rows if row.state == "failed" and not row.group]
    return group.state == "loading" or any(cause and cause in group.error for cause in causes)


def describe_state(row: RowState) -> str:
    details = {
        "failed": f"failed: {row.error}",
        "pending": f"waiting for {listed(row.missing)}",
        "loading": "still loading",
    }
    return details.get(row.state, row.state)


def newly_broken(attempt: Attempt, rows: Sequence[RowState]) -> list[RowState]:
    """Return the rows that are broken here and not in the control.

    Rows are compared by name, since those created at run time get random ids. Groups share a name, so ids are used.
    """
    already = {row.id if row.group else row.name for row in attempt.control_report.rows if row.state not in WORKING}
    return [row for row in rows if row.state not in WORKING and (row.id if row.group else row.name) not in already]
