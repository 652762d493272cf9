"""A plan: every cell with its versions pinned. `plan --freeze` writes it as JSON."""

from pathlib import Path

import msgspec
from msgspec import Struct, field

from dsh_installcheck.bundle.record import CELL_ID, Problem
from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.digests import bytes_digest, data_digest
from dsh_installcheck.formats.host_spec import spell_host
from dsh_installcheck.formats.userfiles import read_text
from dsh_installcheck.hosts.kind import HostKind
from dsh_installcheck.hosts.kinds import kind_of
from dsh_installcheck.provision.plugins.spec import PluginRef
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.scenario.portable import portable

PLAN_FORMAT = 1


class HostRef(Struct, omit_defaults=True):
    source: str
    # For a path, the file. For a tag or range that could not be resolved, that text.
    version: str
    problem: Problem | None = None

    @property
    def spec(self) -> str:
        return spell_host(self.source, self.version)

    @property
    def kind(self) -> HostKind:
        return kind_of(self.source)

    @property
    def label(self) -> str:
        return self.kind.label(self.version)


class Cell(Struct, omit_defaults=True):
    id: str
    plugin: PluginRef
    host: HostRef
    node: str | None = None
    # Whether the cell runs to confirm that the manifest rightly calls this release incompatible.
    confirms_failure: bool = False


class Plan(Struct):
    scenario: Scenario
    cells: list[Cell]
    neighbours: list[PluginRef] = field(default_factory=list)
    previous: PluginRef | None = None
    resume_hosts: list[HostRef] = field(default_factory=list)
    successor: PluginRef | None = None
    format: int = PLAN_FORMAT

    @property
    def companions(self) -> list[PluginRef]:
        """The plugins that every cell needs beside its own."""
        return [*self.neighbours, *filter(None, (self.previous, self.successor))]

    @property
    def id(self) -> str:
        """A digest that is the same on every machine that plans the same work, wherever the files are."""
        others = [(ref.name, ref.version) for ref in self.companions]
        return data_digest([cell.id for cell in self.cells], portable(self.scenario), others)[:16]

    def shard(self, shard: tuple[int, int] | None) -> list[Cell]:
        if shard is None:
            return self.cells
        number, count = shard
        return [cell for cell in self.cells if int(bytes_digest(cell.id.encode()), 16) % count == number - 1]


def read_plan(path: Path) -> Plan:
    try:
        plan = msgspec.json.decode(read_text(path, limit=2**28), type=Plan)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not a frozen plan: {error}.") from None
    if plan.format > PLAN_FORMAT:
        raise InputError(f"{path} has format {plan.format}; upgrade this tool to read it.")
    # An id becomes a folder's name, and a plan without cells would pass.
    ids = {cell.id.lower() for cell in plan.cells if CELL_ID.fullmatch(cell.id)}
    if not ids or len(ids) < len(plan.cells):
        raise InputError(f"{path} must list cells with valid and distinct ids; make it again with `plan --freeze`.")
    return plan
