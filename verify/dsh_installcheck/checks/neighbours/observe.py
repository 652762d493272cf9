from dsh_installcheck import sequence
from dsh_installcheck.checks.neighbours.judge import own_faults
from dsh_installcheck.judge.attempt import judge_stages
from dsh_installcheck.run.attempt import Runner


def alone(runner: Runner) -> None:
    """Residue needs only the control without them, to tell what they write."""
    if own_faults(runner.attempt):
        runner.alone().walk([sequence.BASELINE, sequence.MAIN])
    elif any(found.check.startswith("removal.") for found in judge_stages(runner.attempt, sequence.LIFECYCLE)):
        runner.alone().walk([sequence.BASELINE])
