from datetime import date, timedelta

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import HostRecord
from dsh_installcheck.formats import lockfile
from dsh_installcheck.formats.versions import HOST_PACKAGE
from dsh_installcheck.hosts.kind import HostKind


class Npm(HostKind):
    """A host from npm. Its digest is the digest of its lock file."""

    uses_our_node = True

    def install_words(self, host: HostRecord) -> list[str]:
        return ["npm", "install", "--global", *_as_released(host)]

    def words_to_run(self, host: HostRecord) -> list[str]:
        return ["npx", "--yes", *_as_released(host)]

    def strays(self, host: HostRecord, evidence: Evidence) -> list[str]:
        return lockfile.strays(evidence.lock(host.digest), host.version) if host.resolve == "released" else []

    def mislabelling(self, host: HostRecord, evidence: Evidence) -> str | None:
        if evidence.digest(layout.host_folder(host.digest, layout.LOCK)) != host.digest:
            return "its lock file is not the one that it was run with"
        if (locked := lockfile.direct_version(evidence.lock(host.digest), HOST_PACKAGE)) != host.version:
            return f"its lock file is that of dsh {locked}"
        return None


def _as_released(host: HostRecord) -> list[str]:
    """Name the release with the dependencies of its own day, since later ones can keep it from starting."""
    day = host.published and date.fromisoformat(host.published[:10]) + timedelta(days=2)
    return [*[f"--before={day}"] * bool(day), f"{HOST_PACKAGE}@{host.version}"]
