"""What a reader needs in order to trust a report: what was run, where, and from which bundle."""

from collections.abc import Sized
from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import CellRecord, Index
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.digests import file_digest
from dsh_installcheck.report.wording import counted, one_line

DEPTHS = {
    "scan": "a scan of the code",
    "install": "install and removal",
    "boot": "install, start and removal",
}


@dataclass(frozen=True)
class Origin:
    name: str
    # The digest of the archive, or of SHA256SUMS if the bundle is unpacked.
    digest: str
    digest_of: str
    index: Index

    @classmethod
    def of(cls, bundle: Path, evidence: Evidence) -> "Origin":
        name, packed = one_line(bundle.resolve().name), bundle.is_file()
        digest = file_digest(bundle if packed else bundle / layout.SUMS)
        return cls(name, digest, "SHA-256" if packed else f"SHA-256 of its {layout.SUMS}", evidence.index)


def what_was_run(cell: CellRecord) -> str:
    scenario, expect, boots = cell.scenario, cell.scenario.expect, cell.scenario.depth == "boot"
    if cell.procedure:
        return f"a {cell.procedure} of a user's {cell.profile} profile"
    own = [name for name in cell.files if not layout.is_shared(name)]
    counts: dict[str, Sized] = {
        "turn": scenario.turn,
        "tool call": expect.call,
        "route": expect.route,
        "suite": scenario.suite,
    }
    parts = {
        f"{DEPTHS[scenario.depth]} in the profile {cell.profile}": True,
        "first use": boots and scenario.use,
        **{counted(len(checks), noun): boots and checks for noun, checks in counts.items()},
        "a probe": boots and scenario.probe,
        "the browser": any(f"{layout.BROWSER}/" in name for name in own)
        or (not cell.files and boots and scenario.browser),
        "made-up calls": any(f"{layout.FEATURES}/" in name for name in own),
        f"an upgrade from {cell.previous and cell.previous.version}": cell.previous and scenario.depth != "scan",
        f"beside {', '.join(plugin.name for plugin in cell.neighbours)}": cell.neighbours,
        f"{scenario.repeat} times": scenario.repeat > 1,
    }
    return one_line(", ".join(part for part, ran in parts.items() if ran))


def node_of(evidence: Evidence, cell: CellRecord) -> str:
    """Return the version of Node on which the host ran. A wheel brings its own Node."""
    report = Attempt(evidence, cell, cell.attempts[0]).control_report if cell.attempts else None
    return one_line(report.node.removeprefix("v") if report and report.node else cell.toolchain.node)
