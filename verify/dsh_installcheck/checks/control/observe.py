from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.run.baseline import baseline_control
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner


def baseline(runner: Runner) -> None:
    control = runner.record_control(layout.BASE, baseline_control(runner.testbed, runner.attempt.name))
    # The host without the neighbours tells whether they are what is broken, and which files are theirs.
    if runner.testbed.neighbours and (runner.attempt.boots or not control.worked) and not runner.attempt.scope:
        baseline(runner.alone())


def recheck(runner: Runner) -> None:
    """Run the control again, since the cached one may be older than whatever is now wrong with this machine."""
    runner.record_control(layout.RECHECK, baseline_control(runner.testbed, runner.attempt.name, fresh=True))


OBSERVER = Observer({sequence.CONTROL: baseline, sequence.RECHECK: recheck})
