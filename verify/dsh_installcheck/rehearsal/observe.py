"""The steps of one profile's rehearsal, in order."""

import copy
from dataclasses import replace
from functools import partial

from dsh_installcheck.bundle.recorder import Recorder, under
from dsh_installcheck.rehearsal import facts
from dsh_installcheck.rehearsal.facts import Conversations, Rehearsal
from dsh_installcheck.rehearsal.histories import Reach, reaches
from dsh_installcheck.rehearsal.judge import suspected_lack
from dsh_installcheck.rehearsal.needs import fill_in_needs
from dsh_installcheck.rehearsal.news import News
from dsh_installcheck.rehearsal.search import Search
from dsh_installcheck.rehearsal.setup import Setup
from dsh_installcheck.rehearsal.trials import TrialRunner
from dsh_installcheck.rehearsal.versions import VersionSearch, replacing
from dsh_installcheck.report.progress import Progress
from dsh_installcheck.run.runner import Runner


def rehearse(setup: Setup, progress: Progress, runner: Runner) -> None:
    # The set-up is copied, since the cell may be run again. Its `specs` and `dropped_sections` are shared,
    # for the advice.
    setup = replace(
        setup, items=copy.deepcopy(setup.items), code=dict(setup.code), installed_in=dict(setup.installed_in)
    )
    profile, sample = setup.snapshot.profile, setup.sample
    record = Rehearsal(profile.name, setup.items, [item.key for item in setup.items], app=profile.app)
    record.has_unread_store = setup.has_unread_store
    record.keeps_data_apart = setup.copies_data and runner.testbed.sandbox is None
    news = News(progress, runner.attempt, record)
    if sample.conversations or setup.stores:
        record.conversations = Conversations([one.log.format for one in sample.conversations], sample.among)
    trials, refused = TrialRunner(runner, setup, record, news.of_trial), []
    try:
        for item in [setup.join_plugin(plugin, added=True) for plugin in setup.additions]:
            if trials.add(item):
                record.asked = replacing(record, record.asked, item)
            else:
                refused.append(item)
        trials.read_code(record.items)
        fill_in_needs(runner.attempt, record, [record.item(key) for key in record.asked])
        search = partial(Search, record, trials, news.of_suspicion)
        apart = [key for key in record.asked if record.keeps_data_apart and record.is_data([key])]
        record.rest = search(key for key in record.asked if key not in apart).run()
        if record.keeps_data_apart and record.conversations:
            record.conversations.rest = search(apart).run()
        _compare_with_present(runner, record, trials)
        if record.rest and not trials.run_all(rest := record.trial(record.rest).members)[-1][1]:
            (versions := VersionSearch(runner, setup, record, trials, rest)).run(refused)
            _explain_losses(runner, record, trials, versions.working)
    finally:
        recorder = Recorder(runner.testbed.provisioner.machine)
        recorder.note(facts.NOTE, record)
        runner.recording.files |= under(f"{runner.attempt.record.folder}/{facts.FOLDER}", recorder.files())


def _compare_with_present(runner: Runner, record: Rehearsal, trials: TrialRunner) -> None:
    """Repeat on the present dsh the trials that may have lacked something. A failure there too clears the upgrade."""
    for suspicion in (one for one in record.suspicions if suspected_lack(runner.attempt, record, one)):
        trial = record.trial(suspicion.trial)
        # If the present dsh is the new one, the trial is its own comparison.
        suspicion.present_trial = trials.run_on_present(trial.members, trial.depth) or (
            trial.number if record.present else None
        )


def _explain_losses(runner: Runner, record: Rehearsal, trials: TrialRunner, advised: list[str]) -> None:
    """If conversations fail after the advice, see whether they fail today too without the plugins that must go."""
    if (sample := record.conversations) is None:
        return
    if sample.rest:
        last = trials.run_all(record.trial(sample.rest).members)[-1][0]
        sample.advised = last.number if last.of_conversations else None
        return
    sample.advised = trials.run_all(advised)[-1][0].number
    names = {record.item(key).name for key in advised}
    todays = [item for item in record.items if not item.added]
    staying = [item.key for item in todays if item.name in names]
    if len(staying) < len(todays) and min(reaches(runner.attempt, record, sample.advised), default=2) < Reach.CONTINUED:
        sample.today_without = trials.run_on_present(staying, "conversations")
