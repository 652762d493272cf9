"""The packages that a build of the host lacks."""

from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.messages import IMPORTED_BY_HOST, MISSING_PACKAGE
from dsh_installcheck.formats.versions import HOST_SCOPE


def lacking_packages(attempt: Attempt) -> list[str]:
    """List the packages that the host's own rows cannot import, even without the plugin."""
    errors = [row.error for row in attempt.control_report.rows if row.name.startswith(HOST_SCOPE)]
    return sorted(
        {found[1] for error in errors if IMPORTED_BY_HOST.search(error) and (found := MISSING_PACKAGE.search(error))}
    )
