"""Group a result's findings by fault. Several checks may meet one fault, and a reader has only one thing to correct."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from dsh_installcheck.bundle.record import Finding, Result
from dsh_installcheck.catalogue import check_of, has_trait
from dsh_installcheck.report.wording import first_error, severity_of

# What differs between two steps that meet the same error: ids and counts.
VARIABLE = re.compile(r"\b[0-9a-f-]{8,}\b|\d+")


@dataclass
class Fault:
    first: Finding
    # The findings of other checks that met the same fault.
    others: list[Finding] = field(default_factory=list)

    @property
    def remedy(self) -> str:
        """A part of dsh that is gone explains an error better than the error does."""
        return next((one for one in self.others if has_trait(one.check, "absent-api")), self.first).remedy


def faults_of(result: Result) -> list[Fault]:
    """List the cause of the verdict first, then the other errors, the warnings and the notes."""
    cause, faults = first_error(result), list[Fault]()
    for found in sorted(result.findings, key=lambda found: found is not cause):
        same = (fault for fault in faults if _is_same(fault.first, found, result.findings))
        if fault := next(same, None):
            fault.others.append(found)
        else:
            faults.append(Fault(found))
    return faults


def _is_same(first: Finding, later: Finding, findings: Sequence[Finding]) -> bool:
    if first.check == later.check or not {severity_of(first), severity_of(later)} <= {"error", "warning"}:
        return False
    if later.check in check_of(first.check).explains:
        return True
    if has_trait(later.check, "absent-api") and not has_trait(first.check, "absent-api"):
        # Two parts that are gone may be named in one line.
        in_line = [one for one in findings if has_trait(one.check, "absent-api") and one.at[:1] == later.at[:1]]
        is_named = re.search(rf"(?<!\w){re.escape(later.cause.rpartition(' ')[2])}(?!\w)", first.message)
        return bool(is_named or (later.at and later.at[:1] == first.at[:1] and len(in_line) == 1))
    return bool(first.cause) and (VARIABLE.sub("", first.cause), first.at[:1]) == (
        VARIABLE.sub("", later.cause),
        later.at[:1],
    )
