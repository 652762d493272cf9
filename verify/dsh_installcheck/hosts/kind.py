"""What the rest of the tool may ask about a kind of host."""

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import HostRecord


class HostKind:
    """`hosts/NAME/install.py` has the other half of a kind: `provide`, and `releases` if it is published."""

    # Any machine can get the same host again, so its cells can be reused, replayed and sent to a cluster.
    published = True
    # It runs on the Node that this tool chose, from files that this tool installed.
    uses_our_node = False

    def label(self, value: str) -> str:
        """What stands for the version until the host has told it."""
        return value

    def strays(self, host: HostRecord, evidence: Evidence) -> list[str]:
        """The host's own packages that are of another release."""
        return []

    def mislabelling(self, host: HostRecord, evidence: Evidence) -> str | None:
        """How the host's files in a bundle contradict its record."""
        return None
