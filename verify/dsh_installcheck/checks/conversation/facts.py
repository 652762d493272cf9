from msgspec import field

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.observation import Nested, Observed, Outcome, RowState, Throw
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import errors
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import Conversations, Exchange

# The purpose of the control in which the scenario's turns are played without the plugin.
CONTROL = "turns"


class Toggle(Outcome):
    # False if the host exited before the toggle was finished.
    finished: bool = False
    rows: list[RowState] = field(default_factory=list)
    nested: list[Nested] = field(default_factory=list)


class Compaction(Observed):
    error: str = ""
    # For a failure: the throws in the plugin's code, and how often the scripted model was asked.
    throws: list[Throw] = field(default_factory=list)
    requests: int = 0


class LongUse(Observed):
    """The longer conversation. A part is None if the host has no such thing, or the conversation ended before it."""

    turns: list[Exchange] = field(default_factory=list)
    # The parts of a request that differed each time, in words.
    restless: list[str] = field(default_factory=list)
    # The TypeErrors that the plugin's code first raised in the turn whose model reported no usage.
    without_usage: list[Throw] = field(default_factory=list)
    compaction: Compaction | None = None
    after_compaction: Exchange | None = None
    fork: Exchange | None = None


class Probed(Conversations):
    toggle: Toggle | None = None
    long: LongUse | None = None
    # The turn in that conversation after the restart.
    resumed: Exchange | None = None


def probed(journal: Journal, step: str) -> Probed:
    return journal.probed(step, Probed) or Probed()


def resume_step(number: int, part: str = "") -> str:
    return f"resume-{number}-{part}".removesuffix("-")


def new_faults(attempt: Attempt, step: str, judge: sequence.Judging) -> list[Finding]:
    """Return the errors of a later start that the first did not have. An end after start-up has its own finding."""

    def faults_of(boot: str) -> list[Finding]:
        return errors(judge(attempt.inside(attempt.workspace, layout.Steps(boot=boot)), [sequence.BOOT.regardless()]))

    if (report := attempt.journal.report(step)) and report.watched and not attempt.journal.booted(step):
        return []
    known = {(fault.check, fault.cause or fault.message) for fault in faults_of(layout.BOOT)}
    return [
        fault for fault in faults_of(step) if fault.fatal or (fault.check, fault.cause or fault.message) not in known
    ]
