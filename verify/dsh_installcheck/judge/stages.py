"""The findings of one attempt, in the order of its stages."""

import functools
import importlib
from collections.abc import Iterable
from dataclasses import replace

from dsh_installcheck import sequence
from dsh_installcheck.bundle.record import CellRecord, Finding
from dsh_installcheck.catalogue import blame_of, checks, errors, finding, has_trait, procedures
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.judge.network import for_a_taken_port, for_want_of_network
from dsh_installcheck.judge.other_platform import excuse_other_platform
from dsh_installcheck.judge.remedies import with_fitting_remedy
from dsh_installcheck.topics import TOPICS


@functools.cache
def _judge_of(package: str) -> sequence.Judge:
    judge: sequence.Judge = importlib.import_module(f"dsh_installcheck.{package}.judge").JUDGE
    return judge


def topic_judges() -> list[sequence.Judge]:
    return [_judge_of(f"checks.{topic}") for topic in TOPICS]


def procedure_judges(cell: CellRecord) -> list[sequence.Judge]:
    """Return the judge of the procedure that the record names, if any. That is a package with its own judge.py."""
    if cell.procedure and cell.procedure not in procedures():
        raise ValueError(f"this release does not know the procedure {cell.procedure}")
    return [_judge_of(cell.procedure)] if cell.procedure else []


def judge_stages(attempt: Attempt, stages: Iterable[sequence.Stage]) -> list[Finding]:
    found: list[Finding] = []
    static: list[Finding] = []
    judges = [*topic_judges(), *procedure_judges(attempt.cell)]
    for stage in sequence.due(stages, attempt):
        own = judge_stages(attempt, stage.inner) if stage.inner else []
        own += [one for judge in judges if stage in judge.findings for one in judge.findings[stage](attempt)]
        own = [one for one in own if checks()[one.check].instrument not in attempt.distrusted]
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
    found += [finding(one.check, one.message, log=one.log) for one in attempt.record.concluded]
    found = found if attempt.cell.procedure else for_want_of_network(attempt, for_a_taken_port(attempt, found))
    if disturbed := attempt.record.disturbed:
        message = f"While {attempt.name} ran, it changed {listed(disturbed)}. What it touched is not used again."
        # A host that the plugin has damaged fails its own checks too, and that is no longer the host's fault.
        found = [finding("integrity.shared", message), *(f for f in found if blame_of(f) == "plugin")]
    seen = " ".join(one.message for one in found if one.severity != "note" and not has_trait(one.check, "foretells"))
    found = [one for one in found if not (has_trait(one.check, "foretells") and f" {one.cause}" in seen)]
    return list({(one.check, one.message): with_fitting_remedy(one) for one in found}.values())
