"""Tell the user what is being tried, and of each culprit as soon as it is known."""

from dataclasses import dataclass

from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.language import _
from dsh_installcheck.rehearsal.facts import Rehearsal, Suspicion, Trial
from dsh_installcheck.rehearsal.judge import culprit_of, excuse_for, suspected_lack
from dsh_installcheck.report import upgrade
from dsh_installcheck.report.progress import Progress


@dataclass(frozen=True)
class News:
    progress: Progress
    attempt: Attempt
    record: Rehearsal

    def of_trial(self, trial: Trial) -> None:
        record = self.record
        plugins = [item.name for item in map(record.item, trial.members) if item.kind == "plugin"]
        version = record.present if trial.on_present else self.attempt.cell.host.version
        self.progress.doing(upgrade.trial_in_words(trial.number, trial.depth, version, plugins))

    def of_suspicion(self, suspicion: Suspicion) -> None:
        """A suspect that the present dsh may still excuse is not told of."""
        attempt, record = self.attempt, self.record
        culprit = culprit_of(attempt, record, suspicion)
        if culprit and not (suspected_lack(attempt, record, suspicion) or excuse_for(attempt, record, suspicion)):
            self.progress.say(_("Found: {fault}", fault=culprit.in_words()))
