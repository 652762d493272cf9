from msgspec import field

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.observation import Nested, RowState
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import errors
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import Conversations, Outcome

# The purpose of the control in which the scenario's turns are played without the plugin.
CONTROL = "turns"
ENDINGS = ("boot.crash", "boot.hang", "terminal.interrupt")


class Toggle(Outcome):
    # False if the host exited before the toggle was finished.
    finished: bool = False
    rows: list[RowState] = field(default_factory=list)
    nested: list[Nested] = field(default_factory=list)


class Probed(Conversations):
    toggle: Toggle | None = None


def resume_step(number: int, part: str = "") -> str:
    return f"resume-{number}-{part}".removesuffix("-")


def new_faults(attempt: Attempt, step: str, judge: sequence.Judging) -> list[Finding]:
    """Return the errors of a later start that the first did not have, except those caused by the toggle."""

    def faults_of(boot: str) -> list[Finding]:
        return errors(judge(attempt.inside(attempt.workspace, layout.Steps(boot=boot)), [sequence.BOOT.regardless()]))

    known, report = (
        {(fault.check, fault.cause or fault.message) for fault in faults_of(layout.BOOT)},
        attempt.journal.report(step),
    )
    return [
        fault
        for fault in faults_of(step)
        if (fault.check, fault.cause or fault.message) not in known
        and not (report and report.watched and fault.check in ENDINGS)
    ]
