"""Compare how far each stored conversation got in two trials."""

from collections.abc import Iterator
from enum import IntEnum

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import finding
from dsh_installcheck.checks.conversation.endings import FAULTS
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.rehearsal.facts import Opened, Rehearsal, Stored, Trial, trial_attempt

UNREACHED = Stored(error="the host did not get to it")


class Reach(IntEnum):
    CLOSED = 0
    OPENED = 1
    CONTINUED = 2


def reach(stored: Stored) -> Reach:
    """Say how far a conversation got. A turn that needs a key, or waits for the user, has not failed."""
    turn = stored.turn
    failed = turn is not None and turn.ended in FAULTS and not turn.wants_access
    return Reach.CLOSED if stored.error else Reach.OPENED if failed else Reach.CONTINUED


def trouble(stored: Stored) -> str:
    return stored.error or (stored.turn.describe() if stored.turn else "")


def stored_in(parent: Attempt, record: Rehearsal, number: int, step: str = layout.BOOT) -> list[Stored]:
    """List the outcome of each conversation of the sample in a trial, and last that of the trial's own."""
    seen = (trial_attempt(parent, record, record.trial(number)).journal.probed(step, Opened) or Opened()).stored
    count = len(record.conversations.formats) + 1 if record.conversations else 0
    return [*seen, *[UNREACHED] * count][:count]


def reaches(parent: Attempt, record: Rehearsal, number: int | None) -> list[Reach]:
    """List how far the sample got in a control. Without that control, every conversation is taken to work."""
    if number is None:
        return [Reach.CONTINUED] * len(record.conversations.formats if record.conversations else ())
    return [reach(stored) for stored in stored_in(parent, record, number)[:-1]]


def broken_by_plugins(parent: Attempt, record: Rehearsal, trial: Trial) -> Iterator[tuple[Finding, str]]:
    """Report the conversations that work today, and on the new dsh without plugins. Each comes with its stack."""
    sample, attempt = record.conversations, trial_attempt(parent, record, trial)
    if sample is None or sample.bare is None:
        return
    controls = zip(reaches(parent, record, sample.today), reaches(parent, record, sample.bare), strict=True)
    for stored, control in zip(stored_in(parent, record, trial.number), controls, strict=False):
        if reach(stored) < min(control) and stored is not UNREACHED:
            stack = stored.stack + (stored.turn.stack if stored.turn else "")
            message = f"An old conversation cannot be {'opened' if stored.error else 'continued'}: {trouble(stored)}"
            log, cause = attempt.journal.report_path(layout.BOOT), attempt.cause(trouble(stored))
            yield finding("rehearsal.conversation", message, log=log, cause=cause, at=attempt.places(stack)), stack
