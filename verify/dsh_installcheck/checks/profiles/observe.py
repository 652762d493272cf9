from dataclasses import replace

from dsh_installcheck import sequence
from dsh_installcheck.checks.profiles.facts import is_shipped, other_profiles
from dsh_installcheck.run.attempt import Runner


def profiles(runner: Runner) -> None:
    for name in other_profiles(runner.attempt):
        testbed = replace(runner.testbed, profile=name, scenario=runner.attempt.for_profile(runner.scenario, name))
        part = replace(runner, attempt=runner.attempt.in_profile(name), testbed=testbed)
        baseline, *rest = sequence.ONE_PROFILE
        part.walk([baseline])
        if sequence.control_works(part.attempt) and is_shipped(part.attempt):
            part.walk(rest)
