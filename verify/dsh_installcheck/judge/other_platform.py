"""A plugin that says it is for another platform is not to blame for failing on this one."""

from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import blame_of, finding
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.platforms import excluding_declaration

# These checks are never excused: the tarball and its ranges are the same everywhere, and cache damage always counts.
HOLDS_EVERYWHERE = ("packaging.", "api.", "admission.", "client.missing", "integrity.")


def other_platform(attempt: Attempt) -> str | None:
    """Return a sentence saying that the plugin is for another platform than the cell's, or None."""
    platform = attempt.cell.toolchain.platform
    declared = excluding_declaration(attempt.manifest, platform)
    return declared and f"{attempt.name} is for another platform ({declared}) than {platform}"


def may_be_the_platforms(found: Finding) -> bool:
    return blame_of(found) == "plugin" and not found.check.startswith(HOLDS_EVERYWHERE)


def excuse_other_platform(attempt: Attempt, findings: list[Finding]) -> list[Finding]:
    failing = ("error", "warning") if attempt.scenario.fail_on == "warning" else ("error",)
    excused = [
        one
        for one in findings
        if one.severity in failing and one.check not in attempt.ignored_checks and may_be_the_platforms(one)
    ]
    if not (excused and (reason := other_platform(attempt))):
        return findings
    excuse = finding(
        "machine.platform", f"{reason}, so this is not held against it: {excused[0].message}", log=excused[0].log
    )
    return [excuse, *(one for one in findings if one not in excused)]
