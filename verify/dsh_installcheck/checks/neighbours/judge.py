from collections.abc import Iterator

from dsh_installcheck import sequence
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import blame_of, errors, finding
from dsh_installcheck.checks.neighbours.facts import own_faults
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.judge.stages import judge_stages


def alone(attempt: Attempt) -> Iterator[Finding]:
    part, together = attempt.alone(), own_faults(attempt, judge_stages)
    if not (together and part.journal):
        return
    names, apart = listed(plugin.name for plugin in attempt.cell.neighbours), own_faults(part, judge_stages)
    if same := next((fault for fault in apart if any(fault.check == other.check for other in together)), None):
        yield finding("neighbour.unrelated", f"{attempt.name} fails without {names} too: {same.message}", log=same.log)
    elif apart:
        yield finding(
            "neighbour.unrelated",
            f"Without {names}, {attempt.name} fails in another way: {apart[0].message}",
            log=apart[0].log,
        )
    elif not any(blame_of(fault) != "plugin" for fault in errors(judge_stages(part, sequence.IN_ONE_HOME))):
        message = f"{attempt.name} and {names} clash: each works without the other. Together: {together[0].message}"
        yield finding("neighbour.clash", message, log=together[0].log, cause=names)


JUDGE = sequence.Judge({sequence.ALONE: alone})
