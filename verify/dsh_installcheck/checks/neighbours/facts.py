from dsh_installcheck import sequence
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import blame_of, errors
from dsh_installcheck.facts.attempt import Attempt


def own_faults(attempt: Attempt, judge: sequence.Judging) -> list[Finding]:
    faults = errors(judge(attempt, sequence.IN_ONE_HOME))
    return [fault for fault in faults if blame_of(fault) == "plugin" and not attempt.ignores(fault)]
