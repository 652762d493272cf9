"""One cell's work, as a value that can be sent to another process or machine."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import CellRecord, Way
from dsh_installcheck.bundle.recorder import Files
from dsh_installcheck.formats.messages import PORT_IN_USE
from dsh_installcheck.formats.user_patch import UserPatch
from dsh_installcheck.hosts.host import HostRequest
from dsh_installcheck.provision.plugins.fetch import PackedPlugin
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.sequence import Stage


@dataclass(frozen=True)
class Task:
    # All that is known before anything has run. The worker fills in a copy.
    record: CellRecord
    scenario: Scenario
    # The cell's own host, and then the hosts on which its session is reopened.
    hosts: list[HostRequest]
    # In the order of `record.plugins`.
    plugins: list[PackedPlugin]
    tarballs: Path
    # None stands for a cache of the task's own, in its temporary folder.
    cache: Path | None
    # A worker keeps what it has looked up for as long as this id stays the same.
    run_id: str
    node: str | None = None
    user_patch: UserPatch | None = None
    keep: bool = False
    disposable: bool = False
    # How many more hosts the cell may run beside its first.
    spare_cores: int = 0
    # The stages, for work that gives no verdict. Otherwise the record says which they are.
    stages: Sequence[Stage] = ()
    # The calls that showed the fault of `only`.
    way: Way | None = None
    # Whether to show errors before the cell has ended.
    alerts: bool = False
    # What fetching the plugin recorded.
    fetch_journal: Files = field(default_factory=dict)
    # The code that runs the cell if `record.procedure` is set.
    procedure: Observer | None = None

    @property
    def runs_plugin_code(self) -> bool:
        return self.scenario.depth == "boot" or (self.scenario.depth == "install" and bool(self.scenario.allow_builds))


@dataclass
class Done:
    record: CellRecord
    # The recorded files by their paths in the bundle, without cell.json and the tarballs.
    files: Files = field(default_factory=dict)
    # Shared state that was found changed afterwards, by anyone.
    disturbed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)

    @property
    def met_a_taken_port(self) -> bool:
        recorded = (data for name, data in self.files.items() if not layout.is_shared(name))
        return self.record.shares_ports and any(PORT_IN_USE.encode() in data for data in recorded)

    def may_have_written_shared_state(self, task: Task) -> bool:
        return task.runs_plugin_code and not self.record.isolated
