"""What the host did while its page was open."""

from msgspec import field

from dsh_installcheck.bundle.observation import Observed, Throw


class Failure(Observed):
    """A request whose handler threw, or whose answer quotes a throw in the plugin's code."""

    method: str
    path: str
    status: int
    throws: list[Throw]
    offline: bool = False


class Served(Observed):
    # For each path that was refused or answered with a page, the route that did so. A path without a route is absent.
    routes: dict[str, str] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)


class Probed(Observed):
    served: Served = field(default_factory=Served)
    # The namespaces of the settings that the host served at the end.
    namespaces: list[str] = field(default_factory=list)
