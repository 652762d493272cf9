"""A plugin is not blamed for a network that the sandbox kept from it."""

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import errors, finding, has_trait
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.messages import MISTAKE


def for_want_of_network(attempt: Attempt, findings: list[Finding]) -> list[Finding]:
    """Replace the errors that the sandbox's lack of a network may have caused with one inconclusive finding."""
    doubtful = [
        found
        for found in errors(findings)
        if found.check not in attempt.ignored_checks and wanted_network(attempt, found)
    ]
    if not doubtful:
        return findings
    first = doubtful[0]
    message = f"The plugin tried to reach the network, which the sandbox does not have. Then: {first.message}"
    rest = [found for found in findings if found not in doubtful]
    if first.check.startswith("boot."):
        rest = [found for found in rest if not has_trait(found.check, "follows-a-row")]
    return [finding("isolation.network", message, log=first.log, at=first.at), *rest]


def wanted_network(attempt: Attempt, found: Finding) -> bool:
    """Whether more connections were refused than in the control, and the fault is not a plain coding mistake."""
    if not has_trait(found.check, "may-need-network") or not found.log:
        return False
    journal = attempt.source.journal(found.log.rpartition("/")[0])
    usual = max((step.refused_connections for step in attempt.base.steps), default=0)
    steps = [step for step in journal.steps if step.refused_connections > usual]
    # A host that exits because of a row prints the type of the error only with the stack.
    fatal = "".join(journal.stderr(step.name) for step in steps if step.name == layout.BOOT and not step.ok)
    # The host itself throws over a prompt or a schema that is wrong, and no frame of the plugin is in that stack.
    by_the_host = found.check == "use.turn" and not found.at
    return bool(steps) and not by_the_host and not MISTAKE.search(found.message + fatal)
