"""The answer, for someone who has never written a plugin: plain words first, and details after."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.bundle.record import Finding, Result
from dsh_installcheck.catalogue import errors
from dsh_installcheck.formats import user_patch
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.rehearsal.facts import Item
from dsh_installcheck.rehearsal.judge import Conclusion, Culprit
from dsh_installcheck.rehearsal.search import dependents
from dsh_installcheck.report.wording import counted, one_line
from dsh_installcheck.system.native import native

# Plain words for a failure, by the start of the check's id. The first match is taken.
PLAIN = {
    "neighbour.clash": "do not work together, although each works alone",
    "admission.refused": "says that it is not made for this release, so dsh will not load it",
    "rehearsal.stale-patch": "changes something that this release does not have, so it has no effect",
    "api.load": "needs a part of dsh that this release does not have",
    "boot.missing-export": "needs a part of dsh that this release does not have",
    "boot.missing-package": "needs a part of dsh that this release does not have",
    "boot.row-pending": "waits for a part that is not there, and never starts",
    "boot.hang": "never finishes starting",
    "boot.crash": "makes dsh crash soon after it starts",
    "boot.failed": "keeps dsh from starting",
    "boot.host-rows": "breaks a part of dsh itself",
    "rows.unique": "takes a name that dsh already uses",
    "rows.": "cannot be loaded",
    "install.": "cannot be installed",
    "use.reopen": "leaves conversations that cannot be opened again",
    "use.": "breaks conversations",
    "restart.": "keeps dsh from starting a second time",
    "": "does not start",
}
SWITCHABLE = (
    *("boot.row-failed", "boot.row-pending", "boot.missing-export", "boot.missing-package"),
    *("boot.hang", "boot.nested-failed", "use.", "restart."),
)


@dataclass(frozen=True)
class Advice:
    result: Result
    conclusion: Conclusion | None
    home: Path
    profile: str
    # Whether dsh finds `home` without DSH_HOME being given.
    default_home: bool
    # The plugins of --with, by name, each as the user typed it.
    additions: dict[str, str]

    @property
    def culprits(self) -> list[Culprit]:
        return self.conclusion.culprits if self.conclusion else []

    def commands(self) -> list[str]:
        """List the commands to run. Removals come first, since pnpm fetches again what it finds in the profile."""
        fixed = [culprit for culprit in self.culprits if culprit.fix]
        gone = [item for culprit in self.culprits if not culprit.fix for item in culprit.removed]
        gone += [item for item in self._casualties() if item.kind == "plugin"]
        names = dict.fromkeys(item.name for item in gone if item.kind in ("plugin", "library") and not item.added)
        wanted = [f"{culprit.fix.name}@{culprit.fix.version}" for culprit in fixed if culprit.fix]
        if self.conclusion:
            added = (item for item in map(self.conclusion.record.item, self.conclusion.record.asked) if item.added)
            wanted += [self.additions[item.name] for item in added if self.conclusion.verdict_of(item) == "pass"]
        removal = [self._command("remove", *names)] if names else []
        return [*removal, *(self._command("add", spec) for spec in wanted)]

    def edits(self) -> list[str]:
        """List the file edits to make. Later lines come first, so that the line numbers stay right."""
        gone = [item for culprit in self.culprits if not culprit.fix for item in culprit.removed]
        gone += [item for item in self._casualties() if item.kind == "entry" and item.rows]
        order = [item.key for item in self.conclusion.record.items] if self.conclusion else []
        gone.sort(key=lambda item: -order.index(item.key))
        return [self._edit(item) for item in gone if item.kind in ("entry", "bundle")]

    def switches(self) -> list[str]:
        """List patch entries that disable a culprit instead of removing it, if it acts only through its own rows."""
        lone = (one for one in self.culprits if len(one.members) == 1 and not one.fix and not self._casualties())
        plugins = [one.members[0] for one in lone if one.findings[0].check.startswith(SWITCHABLE)]
        return [
            f"- {{id: {json.dumps(row.id)}, disabled: true}}"
            for item in plugins
            if item.kind == "plugin" and not (item.added or item.overrides) and all(row.id for row in item.rows)
            for row in item.rows
        ]

    def remedy(self, culprit: Culprit) -> str:
        first = culprit.removed[0]
        if culprit.fix:
            return f"Update it: {self._command('add', f'{culprit.fix.name}@{culprit.fix.version}')}"
        if first.added:
            return f"Do not add {first.name}."
        if first.kind in ("entry", "bundle"):
            return " ".join(map(self._edit, reversed(culprit.removed)))
        return f"Remove it: {self._command('remove', first.name)}"

    def lines(self) -> Iterator[str]:
        """Yield the lines of the answer. A line that starts with `$` is a command, which must not be wrapped."""
        yield self._answer()
        for culprit in self.culprits:
            yield from ("", f"* {self._in_plain_words(culprit)}")
            if culprit.fix:
                yield (
                    f"  Its newest version, {culprit.fix.version}, works."
                    if len(culprit.members) == 1
                    else (f"  With the newest {culprit.fix.name}, {culprit.fix.version}, they work.")
                )
            for item, remark in culprit.tried:
                of = f" of {item.name}" if len(culprit.members) > 1 else ""
                yield f"  No update{of} helps: {one_line(remark.partition('. ')[0])}."
        yield from self._rest()
        if details := list(self._details()):
            yield from ("", "Details, for a bug report:", *(f"  {one_line(line)}" for line in details))

    def steps(self) -> Iterator[str]:
        commands, edits = self.commands(), self.edits()
        if switches := self.switches():
            file = self.home / "profiles" / self.profile / user_patch.FILE
            yield from (
                "",
                f"To switch a plugin off and keep it installed, put its line in {file}, in place of any []:",
            )
            yield from (f"${line}" for line in switches)
        if commands or edits:
            yield from (
                "",
                f"What to do, once you have dsh {self.result.host.version}. Nothing has been changed so far:",
            )
            yield from (f"  {edit}" for edit in edits)
            yield from (f"${command}" for command in commands)

    def _answer(self) -> str:
        adding = f" with {listed(self.additions)}" if self.additions else ""
        subject, host = f"your profile {self.profile}{adding}", f"dsh {self.result.host.version}"
        if self.culprits:
            verb = "stands" if len(self.culprits) == 1 else "stand"
            things = counted(len(self.culprits), "thing")
            return f"No: {subject} does not work on {host} as it is. {things} {verb} in the way."
        if self.result.verdict == "pass":
            return f"Yes: {subject} works on {host}."
        if (
            self.conclusion
            and self.conclusion.untried
            and len(errors(self.result.findings)) == len(self.conclusion.untried)
        ):
            return f"Partly: nothing was found in the way of {subject} on {host}, but not all of it could be tried."
        return f"Whether {subject} works on {host} could not be told, through no fault of your plugins."

    def _in_plain_words(self, culprit: Culprit) -> str:
        plugins = [_label(item) for item in culprit.members if item.kind != "entry"]
        entries = " and ".join(item.name for item in culprit.members if item.kind == "entry")
        what = next(words for start, words in PLAIN.items() if culprit.findings[0].check.startswith(start))
        if culprit.refused and not culprit.findings[0].check.startswith("admission."):
            what = PLAIN["install."]
        if not plugins:
            return f"Your own setting in {entries} {what}."
        return f"{' and '.join(plugins)} {what}{f', with your setting in {entries}' if entries else ''}."

    def _rest(self) -> Iterator[str]:
        if (conclusion := self.conclusion) is None:
            return
        record = conclusion.record
        for item in (item for item in self._casualties() if item.kind == "plugin"):
            needs = listed(record.item(key).name for key in item.needs)
            yield from ("", f"* {_label(item)} needs {needs}, and has to go with that.")
        for key in conclusion.untried:
            yield from (
                "",
                f"* {_label(record.item(key))} could not be tried here. That does not mean that it is broken.",
            )
        flawed = dict.fromkeys(key for key, found in conclusion.warnings if key and found.severity == "warning")
        if flawed:
            names = listed((record.item(key).name for key in flawed), 20)
            yield from ("", f"Some features of these may not work, as they use parts of dsh that are gone: {names}.")
        if record.rest is None or conclusion.doubts:
            yield from ("", "The rest could not be shown to work.") if self.culprits else ()
            return
        working = sum(record.item(key).kind == "plugin" for key in record.trial(record.rest).members)
        others = "the other " if self.culprits or conclusion.untried else ""
        done = "started, held a conversation and started again" if conclusion.conversed else "started twice"
        yield from ("", f"With {others}{counted(working, 'plugin')}, a copy of your profile {done}.")

    def _details(self) -> Iterator[str]:
        shown: Sequence[Finding] = [found for found in self.result.findings if found.check != "host.repaired"]
        yield from (f"{found.severity} [{found.check}] {found.message}" for found in shown)
        yield from (f"{item.name}: {why}" for culprit in self.culprits for item, why in culprit.tried if ". " in why)

    def _casualties(self) -> list[Item]:
        """List the items that need a culprit which must be removed. Those of untried or updated plugins stay."""
        if self.conclusion is None:
            return []
        gone = {item.key for culprit in self.culprits if not culprit.fix for item in culprit.removed}
        return [
            item for item in self.conclusion.casualties if item.key in dependents(self.conclusion.record.items, gone)
        ]

    def _edit(self, item: Item) -> str:
        if item.kind == "bundle":
            return f"Delete {item.name} from the bundles in {self.home / 'profiles' / self.profile / 'package.json'}."
        lines = item.name.removeprefix(item.source).strip()
        return f"Delete {lines} of {self.home / item.source}. If no entry is left there, write [] instead."

    def _command(self, *words: str) -> str:
        variables = {} if self.default_home else {"DSH_HOME": os.fspath(self.home)}
        return native.command_line(["dsh", "plugin", "--profile", self.profile, *words], variables)


def _label(item: Item) -> str:
    return one_line(f"{item.name} {item.version}")
