"""Every kind of host, by the `source` that records give."""

from dsh_installcheck.hosts.kind import HostKind
from dsh_installcheck.hosts.npm.kind import Npm
from dsh_installcheck.hosts.path.kind import LocalPath
from dsh_installcheck.hosts.wheel.kind import Wheel

KINDS: dict[str, HostKind] = {"npm": Npm(), "wheel": Wheel(), "path": LocalPath()}


def kind_of(source: str) -> HostKind:
    """Look up a kind of host. An unknown kind, which a later release's bundle may hold, gets the defaults."""
    return KINDS.get(source, HostKind())
