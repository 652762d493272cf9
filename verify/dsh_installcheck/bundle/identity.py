"""Decide whether two cells are the same, for reports, claims, diff, track, merge, --since and resuming."""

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
    """Which plugin is checked on which host, and how. Editing the plugin or rebuilding the host does not change it."""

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
        """The fields that are equal for two cells that run the same check on different hosts."""
        return self.plugin, self.node, self.setup

    def same_but_for_host(self, other: "Slot") -> bool:
        return self.place == other.place and len({self.scenario, other.scenario} - {""}) < 2

    def same(self, other: "Slot") -> bool:
        return (self.host, self.source) == (other.host, other.source) and self.same_but_for_host(other)


@dataclass(frozen=True)
class Identity:
    """All inputs of a cell. One cell's verdict can stand for another's only if their identities are equal."""

    slot: Slot
    # The digests of the plugin, its neighbours and its previous version. A failed fetch gives an empty digest.
    tarballs: tuple[str, ...]
    checks: str
    # A digest of what is known only after the run: the host's digest, the platform, and the scenario as applied.
    outcome_of: str

    @property
    def request(self) -> str:
        """A digest of the inputs that are known before the cell runs."""
        return data_digest(self.slot.place, self.slot.host, self.slot.source, self.tarballs, self.checks)

    @property
    def exact(self) -> tuple[str, str]:
        return self.request, self.outcome_of


def ask(scenario: Scenario, neighbours: Sequence[str], upgrades: bool, files: Sequence[str] = ()) -> Asked:
    """Digest a portable scenario that is not yet fitted to a host. `files` has the digests of the files it names."""
    # Stored records hold this digest, so a default run must keep it. The False stands where they have `browser`.
    setup = (scenario.depth, scenario.profile, False, scenario.resolve, scenario.user_patch)
    left_out = [f"no {key}" for key in ("use", "browser", "features") if not getattr(scenario, key)]
    left_out += [f"all but {scenario.only}"] if scenario.only else []
    return Asked(
        data_digest(setup, neighbours, upgrades, *left_out)[:16],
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
    """Name the plugin entry of the plan that a cell checks. Entries with the same name and version are numbered."""
    plugin, _, rest = cell_id.partition(PART_SEPARATOR)
    number = re.search(r"_\d+$", rest)
    return plugin + (number[0] if number else "")
