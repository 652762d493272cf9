"""What a start shows in a home in which the plugin was used."""

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.observation import Observed, Outcome, Report, RowState


class AfterUse(Observed):
    # The outcome of opening the stored conversations.
    opened: Outcome | None = None


def lost_row(journal: Journal, used_in: str) -> RowState | None:
    """Find a row that fails now, and started in the step `used_in`."""
    before, after = (journal.report(step) or Report("") for step in (used_in, layout.AFTER_USE))
    working = {(row.id, row.name) for row in before.rows if row.state == "active"}
    return next((row for row in after.rows if row.state == "failed" and (row.id, row.name) in working), None)


def failure_to_open(journal: Journal) -> Outcome | None:
    opened = (journal.probed(layout.AFTER_USE, AfterUse) or AfterUse()).opened
    return opened if opened and opened.error else None


def is_damaged(journal: Journal, used_in: str) -> bool:
    if journal.step(layout.AFTER_USE) is None:
        return False
    return bool(not journal.booted(layout.AFTER_USE) or lost_row(journal, used_in) or failure_to_open(journal))
