"""What the host did while its page was open."""

from msgspec import field

from dsh_installcheck.bundle.observation import Observed, Throw
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.messages import IMPORTED_BY_HOST, MISSING_PACKAGE
from dsh_installcheck.formats.versions import HOST_SCOPE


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


def lacking_packages(attempt: Attempt) -> list[str]:
    """List the packages that the host's own rows cannot import, even without the plugin."""
    errors = [row.error for row in attempt.control_report.rows if row.name.startswith(HOST_SCOPE)]
    return sorted(
        {found[1] for error in errors if IMPORTED_BY_HOST.search(error) and (found := MISSING_PACKAGE.search(error))}
    )
