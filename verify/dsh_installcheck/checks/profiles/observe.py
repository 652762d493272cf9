from dsh_installcheck import sequence
from dsh_installcheck.checks.profiles.facts import is_shipped, other_profiles
from dsh_installcheck.facts.progress import control_works
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner


def profiles(runner: Runner) -> None:
    for name in other_profiles(runner.attempt):
        part = runner.in_profile(name)
        part.walk([sequence.CONTROL])
        if control_works(part.attempt) and is_shipped(part.attempt):
            part.walk(sequence.IN_ONE_PROFILE)


OBSERVER = Observer({sequence.PROFILES: profiles})
