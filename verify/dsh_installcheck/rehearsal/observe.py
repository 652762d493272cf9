import copy
from dataclasses import replace

from dsh_installcheck import sequence
from dsh_installcheck.bundle.recorder import Recorder, under
from dsh_installcheck.errors import InstallcheckError, UnavailableError
from dsh_installcheck.facts.progress import control_works
from dsh_installcheck.formats.versions import npm_order
from dsh_installcheck.hosts.provide import provide_host
from dsh_installcheck.provision.plugins.fetch import fetch_plugin
from dsh_installcheck.provision.plugins.spec import pin_plugin
from dsh_installcheck.provision.toolchain.tools import fit_engines
from dsh_installcheck.rehearsal import facts
from dsh_installcheck.rehearsal.facts import Item, Rehearsal, Suspicion, Update
from dsh_installcheck.rehearsal.judge import own_faults
from dsh_installcheck.rehearsal.needs import fill_in_needs
from dsh_installcheck.rehearsal.search import Search, dependents
from dsh_installcheck.rehearsal.setup import Setup
from dsh_installcheck.rehearsal.trials import TrialRunner
from dsh_installcheck.run.runner import Runner


def rehearse(setup: Setup, runner: Runner) -> None:
    # The set-up is copied, since the cell may be run again.
    setup = replace(
        setup, items=copy.deepcopy(setup.items), code=dict(setup.code), installed_in=dict(setup.installed_in)
    )
    record = Rehearsal(setup.snapshot.profile.name, setup.items, [item.key for item in setup.items])
    trials = TrialRunner(runner, setup, record)
    try:
        for item in [setup.join_plugin(plugin, added=True) for plugin in setup.additions]:
            if trials.add(item):
                record.asked = _replacing(record, record.asked, item)
        trials.read_code(record.items)
        fill_in_needs(runner.attempt, record, [record.item(key) for key in record.asked])
        Search(record, trials).run()
        _compare_with_present(runner, setup, record, trials)
        _try_newest(runner, setup, record, trials)
    finally:
        recorder = Recorder(runner.testbed.provisioner.machine)
        recorder.note(facts.NOTE, record)
        runner.recording.files |= under(f"{runner.attempt.record.folder}/{facts.FOLDER}", recorder.files())


def _replacing(record: Rehearsal, keys: list[str], item: Item) -> list[str]:
    return [*(key for key in keys if record.item(key).name != item.name), item.key]


def _compare_with_present(runner: Runner, setup: Setup, record: Rehearsal, trials: TrialRunner) -> None:
    """Repeat on the present dsh the trials that lacked something. A failure there too clears the upgrade."""
    doubtful = [
        one for one in record.suspicions if all(f.lacks_something for f in own_faults(runner.attempt, record, one))
    ]
    testbed = runner.testbed
    if not (doubtful and setup.present):
        return
    try:
        host = provide_host(testbed.provisioner, testbed.tools, setup.present)
        tools = fit_engines(testbed.provisioner, testbed.tools, host.node_range)
    except UnavailableError:
        return
    if host.record.version == testbed.host.record.version:
        record.present = host.record.version
        for suspicion in doubtful:
            suspicion.present_trial = suspicion.trial
        return
    attempt = replace(runner.attempt, scope=facts.PRESENT)
    present = replace(runner, attempt=attempt, testbed=replace(testbed, host=host, tools=tools))
    present.walk([sequence.CONTROL])
    if control_works(attempt):
        record.present = host.record.version
        for suspicion in doubtful:
            suspicion.present_trial = trials.run_on(present, record.trial(suspicion.trial)).number


def _try_newest(runner: Runner, setup: Setup, record: Rehearsal, trials: TrialRunner) -> None:
    """Try each suspect's newest version beside all that works, so that the advice is tested as a whole."""
    if record.rest is None or trials.run(working := record.trial(record.rest).members, full=True)[1]:
        return
    for suspicion in record.suspicions:
        for old in reversed([record.item(key) for key in suspicion.members]):
            if (old.kind, old.source) != ("plugin", "registry") or old.added:
                continue
            suspicion.updates.append(update := Update(old.key))
            if (new := _newest(runner, setup, trials, old, update)) is None:
                continue
            trial, faults = trials.run(_replacing(record, _with_restored(record, working, suspicion), new), full=True)
            update.trial = trial.number
            if not faults:
                working = trial.members
                break


def _with_restored(record: Rehearsal, working: list[str], suspicion: Suspicion) -> list[str]:
    """Return the working items, plus the suspect and the items that were left out only because they need it."""
    present = {record.item(key).name for key in working}
    others = [key for one in record.suspicions for key in one.removed if one is not suspicion]
    others = [key for key in others if record.item(key).name not in present]
    back = {*suspicion.removed, *dependents(record.items, suspicion.removed)} - {
        *others,
        *dependents(record.items, others),
    }
    return [*working, *(key for key in record.asked if key in back and record.item(key).name not in present)]


def _newest(runner: Runner, setup: Setup, trials: TrialRunner, old: Item, update: Update) -> Item | None:
    provisioner = runner.testbed.provisioner
    try:
        ref, _ = pin_plugin(provisioner, f"{old.name}@latest")
        if npm_order(ref.version) <= npm_order(old.version):
            update.remark = "you have the newest version"
            return None
        if runner.testbed.sandbox is None and not runner.scenario.is_trusting:
            update.remark = f"version {ref.version} was not tried, since there is no sandbox here; pass --trust-plugins"
            return None
        plugin = fetch_plugin(provisioner, ref, setup.tarballs, runner.scenario)
    except InstallcheckError:
        update.remark = "the registry gave no newer version"
        return None
    new = setup.join_plugin(plugin, added=True)
    update.item = new.key
    trials.read_code([new])
    return new if trials.add(new) else None
