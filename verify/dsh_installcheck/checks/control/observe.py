from dsh_installcheck.bundle import layout
from dsh_installcheck.run.attempt import Runner
from dsh_installcheck.run.control import baseline_control


def baseline(runner: Runner) -> None:
    runner.use_control(layout.BASE, baseline_control(runner.testbed, runner.attempt.name))


def recheck(runner: Runner) -> None:
    """The cached control may be older than whatever is now wrong with this machine."""
    runner.use_control(layout.RECHECK, baseline_control(runner.testbed, runner.attempt.name, fresh=True))
