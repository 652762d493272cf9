"""What makes two cells the same. Reports, claims, diff, track, merge, --since and resuming all ask here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import structs

from dsh_installcheck.bundle.record import Asked, CellRecord
from dsh_installcheck.formats.digests import data_digest
from dsh_installcheck.scenario.model import Scenario

PART_SEPARATOR = "_on_"


@dataclass(frozen=True)
class Slot:
    """The question that a cell asks. It stays the same while the plugin is edited, and while a host's build moves."""

    plugin: str
    host: str
    source: str
    node: str | None
    # A digest of what the command line can vary, such as the depth, the profile and the neighbours.
    setup: str
    # The scenario's name. A record without one may be of any scenario.
    scenario: str

    @property
    def place(self) -> tuple[str, str | None, str]:
        """All that two cells share if they ask the same of different hosts."""
        return self.plugin, self.node, self.setup

    def same_but_for_host(self, other: "Slot") -> bool:
        return self.place == other.place and len({self.scenario, other.scenario} - {""}) < 2

    def same(self, other: "Slot") -> bool:
        return (self.host, self.source) == (other.host, other.source) and self.same_but_for_host(other)


@dataclass(frozen=True)
class Identity:
    """Two runs of one identity should agree. Nothing else lets one cell's verdict stand for another's."""

    slot: Slot
    # Of the plugin, its neighbours and the version before it. Empty for one that could not be fetched.
    tarballs: tuple[str, ...]
    checks: str
    # What only running tells: the host's digest, the platform, and the scenario as it applied there.
    outcome_of: str

    @property
    def request(self) -> str:
        """All that is known before the cell runs."""
        return data_digest(self.slot.place, self.slot.host, self.slot.source, self.tarballs, self.checks)

    @property
    def exact(self) -> tuple[str, str]:
        return self.request, self.outcome_of


def ask(scenario: Scenario, neighbours: Sequence[str], upgrades: bool, files: Sequence[str] = ()) -> Asked:
    """From a portable scenario that is not yet fitted to a host. `files` are the digests of those that it names."""
    setup = (scenario.depth, scenario.profile, scenario.browser, scenario.resolve, scenario.user_patch)
    # Stored records hold this digest, so the usual choice of first use adds nothing to it.
    return Asked(
        data_digest(setup, neighbours, upgrades, *([] if scenario.use else ["no use"]))[:16],
        data_digest(structs.replace(scenario, name=None), files)[:16],
    )


def identify(cell: CellRecord) -> Identity:
    applied = ask(cell.scenario, [plugin.name for plugin in cell.neighbours], cell.previous is not None)
    # A replay does not know what was asked, and the scenario as it applied is the nearest thing.
    asked, host = Asked(cell.asked.setup or applied.setup, cell.asked.checks or applied.checks), cell.host
    digests = [used.digest for used in (host, *cell.resume_hosts)]
    return Identity(
        Slot(cell.plugin.name, host.version, host.source, cell.node_request, asked.setup, cell.scenario.name or ""),
        tuple(plugin.sha256 for plugin in cell.plugins),
        asked.checks,
        data_digest(digests, cell.toolchain.platform, cell.profile, applied.checks, cell.sequence)[:16],
    )


def entry_of(cell_id: str) -> str:
    """The plan's entry that a cell checks. Entries with one name and version are told apart by their number."""
    plugin, _, rest = cell_id.partition(PART_SEPARATOR)
    number = re.search(r"_\d+$", rest)
    return plugin + (number[0] if number else "")
