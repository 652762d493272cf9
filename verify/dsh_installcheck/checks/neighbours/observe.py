from dsh_installcheck import sequence
from dsh_installcheck.checks.neighbours.facts import own_faults
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner


def alone(runner: Runner) -> None:
    if own_faults(runner.attempt, runner.judge):
        runner.alone().walk([sequence.CONTROL, sequence.MAIN])


OBSERVER = Observer({sequence.ALONE: alone})
