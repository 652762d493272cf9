"""The findings of one attempt, in the order of its stages."""

from collections.abc import Iterable
from dataclasses import replace

from dsh_installcheck import sequence
from dsh_installcheck.bundle.attempt import Attempt
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.judge.catalogue import blame_of, checks, errors, finding, listed
from dsh_installcheck.judge.network import for_want_of_network
from dsh_installcheck.judge.other_platform import excuse_other_platform


def judge_stages(attempt: Attempt, stages: Iterable[sequence.Stage]) -> list[Finding]:
    found: list[Finding] = []
    static: list[Finding] = []
    for stage in sequence.due(stages, attempt):
        judge = sequence.function_of(stage.topic, "judge", stage.name)
        own = [
            one for one in (judge(attempt) if judge else ()) if checks()[one.check].instrument not in attempt.distrusted
        ]
        if stage.calibrates:
            attempt = replace(attempt, distrusted=attempt.distrusted | {one.cause for one in own if one.cause})
        if stage.gate and (voiding := [fault for fault in errors(own) if blame_of(fault) != "plugin"]):
            notes = [remark for remark in own if remark.severity == "note" and blame_of(remark) != "plugin"]
            return [*static, *notes, *voiding]
        found += own
        static += own if stage.static else []
    return found


def judge_attempt(attempt: Attempt) -> list[Finding]:
    found = excuse_other_platform(attempt, judge_stages(attempt, sequence.stages_of(attempt)))
    found = found if attempt.cell.rehearsal else for_want_of_network(attempt, found)
    if disturbed := attempt.record.disturbed:
        message = f"While {attempt.name} ran, it changed {listed(disturbed)}. What it touched is not used again."
        # A host that the plugin has damaged fails its own checks too, and that is no longer the host's fault.
        found = [finding("integrity.shared", message), *(f for f in found if blame_of(f) == "plugin")]
    return list({(f.check, f.message): f for f in found}.values())
