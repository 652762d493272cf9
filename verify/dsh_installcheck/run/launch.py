"""How a profile is started, and the overlay that it needs for that."""

import os
from dataclasses import dataclass, field, replace
from typing import Any

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import Repair
from dsh_installcheck.formats.versions import WEB_LAYER
from dsh_installcheck.run import dsh
from dsh_installcheck.run.workspace import Workspace


@dataclass(frozen=True)
class Launch:
    web: bool
    turn_rows: list[str]
    repairs: list[Repair] = field(default_factory=list)
    # The rows that wait for the service of `turn_rows`, by id, each with the other services that it injects.
    waiting: dict[str, list[str]] = field(default_factory=dict)
    # The name of the plugin under test, if the host has it.
    plugin: str = ""
    # The names of its packages, if it consists of several.
    members: tuple[str, ...] = ()

    @classmethod
    def learned_from(cls, control: Journal) -> "Launch":
        baseline, repairs = control.rows(layout.DUMP) or [], control.data(layout.REPAIRS, list[Repair]) or []
        turn_rows = [row.id for row in baseline if row.id and row.id in dsh.TURN_ROWS]
        injects = {row.id: row.fields.get("inject") for row in baseline if row.id and row.id not in turn_rows}
        waiting = {
            id: [service for service in services if service != dsh.TURN_SERVICE]
            for id, services in injects.items()
            if isinstance(services, list) and dsh.TURN_SERVICE in services
        }
        return cls(any(row.layer == WEB_LAYER for row in baseline), turn_rows, repairs, waiting)

    def with_plugin(self, name: str, members: tuple[str, ...] = ()) -> "Launch":
        """Return the launch for a host with the plugin, where the user's rows that name it are enabled again."""
        kept = [repair for repair in self.repairs if repair.name.startswith("@deepseek-ai/")]
        return replace(self, repairs=kept, plugin=name, members=members)

    def overlay(self, workspace: Workspace) -> list[dict[str, Any]]:
        policy = {"config": {"mode": "workspace-write", "workspaceRoot": os.fspath(workspace.cwd)}}
        config = workspace.testbed.scenario.config if self.plugin else {}
        return [
            *({"id": id, "disabled": True} for id in (*(repair.id for repair in self.repairs), *self.turn_rows)),
            *(
                {"id": id, "inject": rest, **(policy if id == "sandbox-policy" else {})}
                for id, rest in self.waiting.items()
            ),
            *({"id": id, "config": values} for id, values in config.items()),
        ]
