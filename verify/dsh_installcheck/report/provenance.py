"""What a reader needs in order to trust a report: where it was run, and from which bundle."""

import importlib.metadata
import json
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import CellRecord, Index
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.digests import file_digest
from dsh_installcheck.report.wording import one_line

# An address without a login, which is safe as a link.
WEB_ADDRESS = re.compile(r"https?://[^/@\s]+(?:/\S*)?")


@dataclass(frozen=True)
class Origin:
    name: str
    # The digest of the archive, or of SHA256SUMS if the bundle is unpacked.
    digest: str
    digest_of: str
    index: Index
    # Where a reader can download the bundle, if that is known.
    address: str = ""

    @property
    def audit_command(self) -> str:
        return shlex.join(["dsh-installcheck", "audit", f"./{self.name}" if self.name.startswith("-") else self.name])

    @classmethod
    def of(cls, bundle: Path, evidence: Evidence, address: str = "") -> "Origin":
        name, packed = one_line(bundle.resolve().name), bundle.is_file()
        digest = file_digest(bundle if packed else bundle / layout.SUMS)
        return cls(name, digest, "SHA-256" if packed else f"SHA-256 of its {layout.SUMS}", evidence.index, address)


def tool_address() -> str:
    """Return the web address of the repository that pip installed this tool from, if it has one."""
    with suppress(importlib.metadata.PackageNotFoundError):
        origin = json.loads(importlib.metadata.distribution("dsh-installcheck").read_text("direct_url.json") or "{}")
        if "vcs_info" in origin and WEB_ADDRESS.fullmatch(origin["url"]):
            return str(origin["url"]).removesuffix(".git")
    return ""


def node_of(evidence: Evidence, cell: CellRecord) -> str:
    """Return the version of Node on which the host ran. A wheel brings its own Node."""
    report = Attempt(evidence, cell, cell.attempts[0]).control_report if cell.attempts else None
    return one_line(report.node.removeprefix("v") if report and report.node else cell.toolchain.node)
