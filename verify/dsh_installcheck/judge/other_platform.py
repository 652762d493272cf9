"""A plugin that says it is for another platform is not to blame for failing on this one."""

from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import blame_of, finding, has_trait
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.platforms import excluding_declaration


def other_platform(attempt: Attempt) -> str | None:
    """Return a sentence saying that the plugin is for another platform than the cell's, or None."""
    platform = attempt.cell.toolchain.platform
    declared = excluding_declaration(attempt.manifest, platform)
    return declared and f"{attempt.name} is for another platform ({declared}) than {platform}"


def may_be_the_platforms(found: Finding) -> bool:
    holds_everywhere = has_trait(found.check, "static") or has_trait(found.check, "of-shared-state")
    return blame_of(found) == "plugin" and not holds_everywhere


def excuse_other_platform(attempt: Attempt, findings: list[Finding]) -> list[Finding]:
    failing = ("error", "warning") if attempt.scenario.fail_on == "warning" else ("error",)
    excused = [
        one for one in findings if one.severity in failing and not attempt.ignores(one) and may_be_the_platforms(one)
    ]
    if not (excused and (reason := other_platform(attempt))):
        return findings
    excuse = finding(
        "machine.platform", f"{reason}, so this is not held against it: {excused[0].message}", log=excused[0].log
    )
    return [excuse, *(one for one in findings if one not in excused)]
