"""Apply a scenario's policy to the findings: ignores, failing on warnings, and expected outcomes."""

import difflib
from collections.abc import Sequence

from msgspec import structs

from dsh_installcheck.bundle.record import Blame, Finding, Severity, Verdict
from dsh_installcheck.catalogue import blame_of, checks, errors, finding, has_trait
from dsh_installcheck.errors import InputError
from dsh_installcheck.scenario.model import AS_DECLARED, Scenario


def check_ignores(scenario: Scenario) -> None:
    for entry in (*scenario.ignore, *(entry for when in scenario.when for entry in when.ignore or ())):
        if entry.check not in checks():
            (nearest,) = difflib.get_close_matches(entry.check, checks(), n=1, cutoff=0)
            raise InputError(f"There is no check {entry.check!r} to ignore; the nearest known one is {nearest!r}.")
        if not can_ignore(entry.check):
            raise InputError(f"The check {entry.check!r} cannot be ignored, since a pass would then prove nothing.")


def can_ignore(check: str) -> bool:
    entry = checks().get(check)
    return entry is not None and not entry.essential and (entry.blame == "plugin" or entry.severity != "error")


def apply_policy(scenario: Scenario, findings: Sequence[Finding]) -> list[Finding]:
    reasons = {entry.check: entry.reason for entry in scenario.ignore if can_ignore(entry.check)}
    judged = []
    for found in findings:
        if found.check in reasons and not found.fatal:
            found = structs.replace(found, severity="note", ignored=reasons[found.check])
        elif found.severity == "warning" and scenario.fail_on == "warning":
            found = structs.replace(found, severity="error")
        judged.append(found)
    return judged


def policy_notes(scenario: Scenario) -> list[Finding]:
    return [
        finding("policy.ignored", f"The check {entry.check} is ignored: {entry.reason}") for entry in scenario.ignore
    ]


def decide(findings: Sequence[Finding]) -> tuple[Verdict, Blame | None]:
    blames = [blame_of(found) for found in errors(findings)]
    if "plugin" in blames:
        return "fail", "plugin"
    return ("inconclusive", blames[0]) if blames else ("pass", None)


def apply_expected_outcome(scenario: Scenario, findings: list[Finding]) -> list[Finding]:
    expected, (verdict, _) = scenario.expected, decide(findings)
    if expected is None or expected.outcome == "pass" or verdict == "inconclusive":
        return findings
    failed = {found.check for found in errors(findings)}
    why = f" ({expected.reason})" if expected.reason else ""
    wish = f"{'a refusal' if expected.outcome == 'refused' else 'a failure'} on hosts {expected.hosts}{why}"
    as_expected = "admission.refused" in failed if expected.outcome == "refused" else verdict == "fail"
    if as_expected and not any(has_trait(check, "never-expected") for check in failed):
        demoted = [structs.replace(found, severity="note") for found in findings]
        return [
            finding("outcome.expected", f"The plugin does not work here, and the scenario expects {wish}."),
            *demoted,
        ]
    if expected.reason == AS_DECLARED and verdict == "pass" and scenario.depth != "boot":
        return findings
    what = "the plugin passed unexpectedly" if verdict == "pass" else "the plugin failed in another way"
    severity: Severity | None = "error" if scenario.fail_on == "warning" else None
    return [*findings, finding("outcome.unexpected", f"The scenario expects {wish}, but {what}.", severity=severity)]
