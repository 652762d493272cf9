"""Whether dsh still starts, and opens its conversations, in a home in which the plugin was used."""

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.facts.after_use import failure_to_open, lost_row
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.ending import ending_of
from dsh_installcheck.judge.faults import failure, host_fault


def damage(attempt: Attempt, journal: Journal, used_in: str, check: str, use: str) -> Finding | None:
    """Judge the start that followed the step `used_in`. `use` says what was done there, as in "the page was used"."""
    step, log = layout.AFTER_USE, journal.report_path(layout.AFTER_USE)
    if journal.step(step) is None:
        return None
    if ending_of(journal, step) != "clean":
        return host_fault(attempt, journal, step, check, f"at its next start after {use}")
    if row := lost_row(journal, used_in):
        return failure(attempt, check, f"After {use}, the row {row.id} no longer starts", row, log)
    if outcome := failure_to_open(journal):
        return failure(attempt, check, f"After {use} and a restart, a conversation cannot be opened", outcome, log)
    return None
