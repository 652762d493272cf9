from pathlib import PurePath

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import HostRecord
from dsh_installcheck.hosts.kind import HostKind


class LocalPath(HostKind):
    """A host on this machine. Its digest covers the files that its program can load."""

    published = False

    def label(self, value: str) -> str:
        return PurePath(value).name

    def mislabelling(self, host: HostRecord, evidence: Evidence) -> str | None:
        return "it has the files of a published host" if evidence.names(layout.host_folder(host.digest)) else None
