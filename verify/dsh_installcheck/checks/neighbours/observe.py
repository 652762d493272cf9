from dsh_installcheck import sequence
from dsh_installcheck.checks.neighbours.judge import own_faults
from dsh_installcheck.run.attempt import Runner


def alone(runner: Runner) -> None:
    if own_faults(runner.attempt):
        runner.alone().walk([sequence.BASELINE, sequence.MAIN])
