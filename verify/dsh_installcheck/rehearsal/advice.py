"""What a user must do to one profile, so that it works on the new dsh."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from dsh_installcheck.bundle.record import HostRecord, Result
from dsh_installcheck.catalogue import has_trait
from dsh_installcheck.formats import user_patch
from dsh_installcheck.hosts.kinds import kind_of
from dsh_installcheck.language import _
from dsh_installcheck.rehearsal.facts import Item
from dsh_installcheck.rehearsal.home import DEEPSEEK_APP, Profile, active_home
from dsh_installcheck.rehearsal.judge import Conclusion, Culprit
from dsh_installcheck.rehearsal.losses import History
from dsh_installcheck.rehearsal.search import dependents
from dsh_installcheck.rehearsal.setup import Setup
from dsh_installcheck.system.native import native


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

    @property
    def profile(self) -> Profile:
        return self.setup.snapshot.profile

    @property
    def culprits(self) -> list[Culprit]:
        return self.conclusion.culprits if self.conclusion else []

    @property
    def history(self) -> History:
        return self.conclusion.history if self.conclusion else History()

    @property
    def patch_file(self) -> Path:
        return self.profile.folder / user_patch.FILE

    def commands(self) -> list[str]:
        """List the commands to run. Removals come first, since pnpm fetches again what it finds in the profile."""
        if self.profile.app:
            return []
        removal = [self._command("remove", *names)] if (names := self._unwanted()) else []
        # dsh refuses an add while another plugin is still too old for it, so one command has all the updates.
        updates = [self._command("add", *specs)] if (specs := self._updates()) else []
        return [*removal, *updates, *(self._command("add", spec) for spec in self._wanted())]

    def edits(self) -> list[str]:
        """List what to do by hand. Later lines of a file come first, so that the line numbers stay right."""
        return [edit for _line, edit in sorted(self.edits_by_line(), key=lambda pair: -pair[0])]

    def edits_by_line(self) -> list[tuple[int, str]]:
        gone = [*self._gone(), *(item for item in self.casualties() if item.kind == "entry" and item.rows)]
        edits = [self._edit(item) for item in gone if item.kind in ("entry", "bundle", "data")]
        lines = [self.setup.first_lines.get(item.key, 0) for item in gone if item.kind in ("entry", "bundle", "data")]
        later = [
            _("Add this line to {file}, in place of any []: {line}", file=self.patch_file, line=_disabling(row))
            for row in self.host_faults.repairs
        ]
        if self.profile.app:
            later += map(self._removal_in_app, self._unwanted())
            later += map(self._addition_in_app, (*self._updates(), *self._wanted()))
        return [*zip(lines, edits, strict=True), *((0, edit) for edit in later)]

    def switches(self) -> list[str]:
        """List patch entries that disable a culprit instead of removing it, if it acts only through its own rows."""
        lone = (one for one in self.culprits if len(one.members) == 1 and not one.fix and not self.casualties())
        plugins = [one.members[0] for one in lone if _ends_with_its_rows(one.findings[0].check)]
        return [
            _disabling(row.id or "")
            for item in plugins
            if item.kind == "plugin" and not (item.added or item.overrides) and all(row.id for row in item.rows)
            for row in item.rows
        ]

    def remedy(self, culprit: Culprit) -> str:
        first = culprit.removed[0]
        if culprit.fix:
            spec = self.setup.specs[culprit.fix.key]
            return self._addition_in_app(spec) if self.profile.app else f"Update it: {self._command('add', spec)}"
        if first.added:
            return f"Do not add {first.name}."
        if first.kind in ("entry", "bundle", "data"):
            return " ".join(map(self._edit, reversed(culprit.removed)))
        if self.profile.app:
            return self._removal_in_app(first.name)
        return f"Remove it: {self._command('remove', first.name)}"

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

    def _unwanted(self) -> list[str]:
        gone = [*self._gone(), *(item for item in self.casualties() if item.kind == "plugin")]
        return list(dict.fromkeys(item.name for item in gone if item.kind in ("plugin", "library") and not item.added))

    def _updates(self) -> list[str]:
        return [self.setup.specs[culprit.fix.key] for culprit in self.culprits if culprit.fix]

    def _wanted(self) -> list[str]:
        if (conclusion := self.conclusion) is None:
            return []
        added = (item for item in map(conclusion.record.item, conclusion.record.asked) if item.added)
        return [self.additions[item.name] for item in added if conclusion.verdict_of(item) == "pass"]

    def _edit(self, item: Item) -> str:
        if item.kind == "data":
            return _("Move {file} out of your dsh folder, and keep it.", file=self.place_of(item))
        if item.kind == "bundle":
            return _(
                "Delete {name} from the bundles in {file}.", name=item.name, file=self.profile.folder / "package.json"
            )
        first, *last = re.findall(r"\d+", item.name.removeprefix(item.source))
        lines = _("lines {first} to {last}", first=first, last=last[0]) if last else _("line {first}", first=first)
        return _(
            "Delete {lines} of {file}. If no entry is left there, write [] instead.",
            lines=lines,
            file=self.profile.home / item.source,
        )

    def _removal_in_app(self, name: str) -> str:
        return _(
            "Remove {name} in {app}. If the app does not start, delete that name from the bundles in {file}.",
            name=name,
            app=self.profile.app,
            file=self.profile.folder / "package.json",
        )

    def _addition_in_app(self, spec: str) -> str:
        if self.profile.app == DEEPSEEK_APP:
            return _("Install {spec} on the Plugins page of {app}.", spec=spec, app=self.profile.app)
        return _("Install {spec} in the plugin market of {app}.", spec=spec, app=self.profile.app)

    def _command(self, *words: str) -> str:
        is_found = self.profile.home == active_home() and not kind_of(self.host.source).needs_home_variable
        variables = {} if is_found else {"DSH_HOME": os.fspath(self.profile.home)}
        return native.command_line([*self.program, "plugin", "--profile", self.profile.name, *words], variables)


def _ends_with_its_rows(check: str) -> bool:
    """Whether a fault of this check is sure to go away when the plugin's rows are disabled."""
    in_a_row = has_trait(check, "unresolved") or has_trait(check, "of-running-code")
    return in_a_row and not has_trait(check, "of-whole-host")


def _disabling(row_id: str) -> str:
    return f"- {{id: {json.dumps(row_id)}, disabled: true}}"
