"""Which version ranges a host was seen to refuse. Several topics look at it."""

from msgspec import Struct

from dsh_installcheck.formats.manifest import ENGINE

# The purpose of the control that holds the host's surface, and this note in it.
SURFACE_CONTROL, ADMISSION = "surface", "admission"


class Admission(Struct):
    """For each kind of manifest, whether the host refuses it."""

    stale_peers: bool
    stale_engine: bool
    stale_peers_with_fitting_engine: bool

    def refuses(self, unmet: dict[str, str], *, has_engine: bool) -> dict[str, str]:
        """Return those of a manifest's unmet ranges for which the host refuses it."""
        if self.stale_engine and ENGINE in unmet:
            return {ENGINE: unmet[ENGINE]}
        weighs_peers = self.stale_peers_with_fitting_engine if has_engine else self.stale_peers
        return {name: wanted for name, wanted in unmet.items() if weighs_peers and name != ENGINE}
