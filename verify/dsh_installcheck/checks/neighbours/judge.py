from collections.abc import Iterator

from dsh_installcheck import sequence
from dsh_installcheck.bundle.attempt import Attempt
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.judge.attempt import judge_stages
from dsh_installcheck.judge.catalogue import blame_of, errors, finding, listed


def own_faults(attempt: Attempt) -> list[Finding]:
    ignored = {entry.check for entry in attempt.scenario.ignore}
    faults = errors(judge_stages(attempt, sequence.LIFECYCLE))
    return [fault for fault in faults if blame_of(fault) == "plugin" and fault.check not in ignored]


def alone(attempt: Attempt) -> Iterator[Finding]:
    part, together = attempt.alone(), own_faults(attempt)
    if not (together and part.journal):
        return
    names, apart = listed(plugin.name for plugin in attempt.cell.neighbours), own_faults(part)
    if same := next((fault for fault in apart if any(fault.check == other.check for other in together)), None):
        yield finding("neighbour.unrelated", f"{attempt.name} fails without {names} too: {same.message}", log=same.log)
    elif apart:
        yield finding(
            "neighbour.unrelated",
            f"Without {names}, {attempt.name} fails in another way: {apart[0].message}",
            log=apart[0].log,
        )
    elif not any(blame_of(fault) != "plugin" for fault in errors(judge_stages(part, sequence.LIFECYCLE))):
        message = f"{attempt.name} and {names} clash: each works without the other. Together: {together[0].message}"
        yield finding("neighbour.clash", message, log=together[0].log, cause=names)
