"""How a host ended. This one rule serves every step that starts a host."""

from typing import Literal

from dsh_installcheck.bundle.journal import CLEAN_EXITS, Journal
from dsh_installcheck.bundle.observation import Throw
from dsh_installcheck.bundle.record import Step
from dsh_installcheck.formats.messages import FATAL, printed_errors

Ending = Literal[
    "clean",  # It was observed to the end, and exited as asked.
    "unobserved",  # The step is not in the record, or the probe itself failed.
    "machine",  # It was killed from outside or at a limit, or the machine was short of something.
    "late",  # It still ran at its deadline.
    "crash",  # An error or a fatal signal ended it.
    "stop",  # It stopped in good order, before the probe asked it to.
    "quit",  # It exited with a status of failure, and printed no error.
]
# SIGHUP, SIGKILL and SIGTERM, as Python reports them and as a sandbox does.
KILLED = (-1, -9, -15, 129, 137, 143)
# A shell or a sandbox adds this to the number of a signal.
SIGNALLED = 128


def ending_of(journal: Journal, step: str) -> Ending:
    record, report = journal.step(step), journal.report(step)
    if journal.booted(step):
        return "clean"
    if record is None:
        return "unobserved"
    if by_the_machine(record):
        return "machine"
    if report and report.error:
        return "unobserved"
    if record.timed_out or record.exit is None:
        return "late"
    if record.exit in CLEAN_EXITS:
        return "stop"
    log = journal.stderr(step)
    is_signal = not 0 < record.exit <= SIGNALLED
    return "crash" if is_signal or (report and report.abandoned) or FATAL.search(log) or fatal_throw(log) else "quit"


def by_the_machine(step: Step) -> str:
    """Say how the machine ended or hindered any command. The text is empty if it did not."""
    if step.over_limit:
        return f"was ended, since it took {step.over_limit}"
    if step.exit in KILLED:
        return "was killed, as a lack of memory does"
    return f"left the machine with {step.shortage}" if step.shortage else ""


def fatal_throw(log: str, quoted_in: str = "") -> Throw | None:
    """Return the innermost cause of the last error that a host printed. With `quoted_in`, that text must quote it."""
    for error, stack in reversed(printed_errors(log)):
        if not quoted_in or error.partition(": ")[2].strip() in quoted_in:
            return Throw(error, stack, escaped=True)
    return None
