"""A plugin is not blamed for a network that the sandbox kept from it, nor for a port that another program holds."""

from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import errors, finding, has_trait
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.messages import PORT_IN_USE


def for_want_of_network(attempt: Attempt, findings: list[Finding]) -> list[Finding]:
    """Replace the errors that the sandbox's lack of a network may have caused with one inconclusive finding."""
    doubtful = [found for found in errors(findings) if not attempt.ignores(found) and wanted_network(attempt, found)]
    if not doubtful:
        return findings
    first = doubtful[0]
    message = f"The plugin tried to reach the network, which the sandbox does not have. Then: {first.message}"
    rest = [found for found in findings if found not in doubtful]
    if first.check.startswith("boot."):
        rest = [found for found in rest if not has_trait(found.check, "follows-a-row")]
    return [finding("isolation.network", message, log=first.log, at=first.at), *rest]


def for_a_taken_port(attempt: Attempt, findings: list[Finding]) -> list[Finding]:
    """Replace the errors of a plugin that shared the machine's network, and found its port taken."""
    taken = [found for found in errors(findings) if PORT_IN_USE in found.message]
    if not (taken and attempt.cell.shares_ports):
        return findings
    message = f"The plugin listens on a port that is taken on this machine. Then: {taken[0].message}"
    rest = [found for found in findings if found not in taken and not has_trait(found.check, "follows-a-row")]
    return [finding("machine.port", message, log=taken[0].log, at=taken[0].at), *rest]


def wanted_network(attempt: Attempt, found: Finding) -> bool:
    """Whether more connections were refused than in the control, and the fault is not a plain coding mistake."""
    if not has_trait(found.check, "may-need-network") or not found.log:
        return False
    journal = attempt.source.journal(found.log.rpartition("/")[0])
    usual = max((step.refused_connections for step in attempt.base.steps), default=0)
    steps = [step for step in journal.steps if step.refused_connections > usual]
    # The host itself throws over a prompt or a schema that is wrong, and no frame of the plugin is in that stack.
    by_the_host = found.check == "use.turn" and not found.at
    return bool(steps) and not by_the_host and not found.mistake
