"""What the rest of the tool may ask about a kind of host."""

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import HostRecord


class HostKind:
    """Describes a kind of host. Its `hosts/NAME/install.py` has `provide`, and `releases` if the kind is published."""

    # Whether any machine can get the same host, so that its cells can be reused, replayed and sent to a cluster.
    published = True
    # Whether the host runs on the Node that this tool chose, from files that this tool installed.
    uses_our_node = False
    # Whether the installed `dsh` refuses to run without DSH_HOME.
    needs_home_variable = False

    def label(self, value: str) -> str:
        """Return the text that is shown in place of the version until the host has reported its version."""
        return value

    def install_words(self, host: HostRecord) -> list[str]:
        """Return the command with which a user installs this host, if there is one."""
        return []

    def words_to_run(self, host: HostRecord) -> list[str]:
        """Return the command that runs this host without installing it, if there is one."""
        return []

    def strays(self, host: HostRecord, evidence: Evidence) -> list[str]:
        """The host's own packages that are of another release."""
        return []

    def mislabelling(self, host: HostRecord, evidence: Evidence) -> str | None:
        """Say how the host's files in a bundle contradict its record, or return None if they do not."""
        return None
