"""What a user must do to one profile, so that it works on the new dsh."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from dsh_installcheck.bundle.record import HostRecord, Result
from dsh_installcheck.catalogue import has_trait
from dsh_installcheck.hosts.kinds import kind_of
from dsh_installcheck.rehearsal.facts import Item
from dsh_installcheck.rehearsal.home import Profile, active_home
from dsh_installcheck.rehearsal.judge import Conclusion, Culprit
from dsh_installcheck.rehearsal.losses import History
from dsh_installcheck.rehearsal.search import dependents
from dsh_installcheck.rehearsal.setup import Setup
from dsh_installcheck.system.native import native

Counsel = Literal["wait", "fix first", "unknown", "upgrade"]
# Of several profiles, the one whose counsel comes first here decides.
COUNSELS: tuple[Counsel, ...] = ("wait", "fix first", "unknown", "upgrade")


@dataclass(frozen=True)
class HostFaults:
    """What is wrong with the new dsh in this profile, even without plugins."""

    # The ids of the rows that must be disabled for it to start.
    repairs: list[str] = field(default_factory=list)
    lacks_page: bool = False
    holds_no_conversation: bool = False


@dataclass(frozen=True)
class Advice:
    result: Result
    host: HostRecord
    conclusion: Conclusion | None
    setup: Setup
    host_faults: HostFaults
    # The plugins of --with, by name, each as the user must type it.
    additions: dict[str, str]
    # The words with which the user runs the new dsh.
    program: list[str]
    # Whether the user has that dsh already.
    is_installed: bool
    # The folder beside the evidence that gets the corrected files.
    folder: Path

    @property
    def counsel(self) -> Counsel:
        history = self.history
        loses = history.settings_in_use or any(loss.cause not in ("today", "untried") for loss in history.losses)
        if (loses or self.host_faults.holds_no_conversation) and not self.is_installed:
            return "wait"
        if self.culprits or (self.host_faults.repairs and self.result.verdict == "pass"):
            return "fix first"
        return "upgrade" if self.result.verdict == "pass" else "unknown"

    @property
    def profile(self) -> Profile:
        return self.setup.snapshot.profile

    @property
    def culprits(self) -> list[Culprit]:
        return self.conclusion.culprits if self.conclusion else []

    @property
    def history(self) -> History:
        return self.conclusion.history if self.conclusion else History()

    def commands(self) -> list[str]:
        """List the commands to run. Removals come first, since pnpm fetches again what it finds in the profile."""
        if self.profile.app:
            return []
        removal = [self.command("remove", *names)] if (names := self.unwanted()) else []
        # dsh refuses an add while another plugin is still too old for it, so one command has all the updates.
        updates = [self.command("add", *specs)] if (specs := self.updates()) else []
        return [*removal, *updates, *(self.command("add", spec) for spec in self.wanted())]

    def taken_out(self, kind: str) -> list[Item]:
        """List the entries, bundles or data that must go. A setting of a plugin that goes may stay."""
        gone = [*self._gone(), *(item for item in self.casualties() if item.kind == "entry" and item.rows)]
        return [item for item in gone if item.kind == kind]

    def switches(self) -> list[str]:
        """List patch entries that disable a culprit instead of removing it, if it acts only through its own rows."""
        lone = (one for one in self.culprits if len(one.members) == 1 and not one.fix and not self.casualties())
        plugins = [one.members[0] for one in lone if _ends_with_its_rows(one.findings[0].check)]
        return [
            disabling(row.id or "")
            for item in plugins
            if item.kind == "plugin" and not (item.added or item.overrides) and all(row.id for row in item.rows)
            for row in item.rows
        ]

    def casualties(self) -> list[Item]:
        """List the items that need a culprit which must be removed. Those of untried or updated plugins stay."""
        if self.conclusion is None:
            return []
        lost = dependents(self.conclusion.record.items, [item.key for item in self._gone()])
        return [item for item in self.conclusion.casualties if item.key in lost]

    def place_of(self, item: Item) -> Path:
        return self.profile.home / self.setup.stores[item.key]

    def _gone(self) -> list[Item]:
        return [item for culprit in self.culprits if not culprit.fix for item in culprit.removed]

    def unwanted(self) -> list[str]:
        gone = [*self._gone(), *(item for item in self.casualties() if item.kind == "plugin")]
        return list(dict.fromkeys(item.name for item in gone if item.kind in ("plugin", "library") and not item.added))

    def updates(self) -> list[str]:
        return [self.setup.specs[culprit.fix.key] for culprit in self.culprits if culprit.fix]

    def wanted(self) -> list[str]:
        if (conclusion := self.conclusion) is None:
            return []
        added = (item for item in map(conclusion.record.item, conclusion.record.asked) if item.added)
        return [self.additions[item.name] for item in added if conclusion.verdict_of(item) == "pass"]

    def command(self, *words: str) -> str:
        is_found = self.profile.home == active_home() and not kind_of(self.host.source).needs_home_variable
        variables = {} if is_found else {"DSH_HOME": os.fspath(self.profile.home)}
        return native.command_line([*self.program, "plugin", "--profile", self.profile.name, *words], variables)


def _ends_with_its_rows(check: str) -> bool:
    """Whether a fault of this check is sure to go away when the plugin's rows are disabled."""
    in_a_row = has_trait(check, "unresolved") or has_trait(check, "of-running-code")
    return in_a_row and not has_trait(check, "of-whole-host")


def disabling(row_id: str) -> str:
    return f"- {{id: {json.dumps(row_id)}, disabled: true}}"
