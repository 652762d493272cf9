"""Every kind of host, by the `source` that records give."""

from dsh_installcheck.hosts.kind import HostKind
from dsh_installcheck.hosts.npm.kind import Npm
from dsh_installcheck.hosts.path.kind import LocalPath
from dsh_installcheck.hosts.wheel.kind import Wheel

KINDS: dict[str, HostKind] = {"npm": Npm(), "wheel": Wheel(), "path": LocalPath()}


def kind_of(source: str) -> HostKind:
    """A bundle of a later release may hold a kind that this one does not know."""
    return KINDS.get(source, HostKind())
