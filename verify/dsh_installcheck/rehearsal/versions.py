"""Look for the newest version of each culprit that works, beside all else that works."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from dsh_installcheck.errors import InstallcheckError
from dsh_installcheck.formats.versions import npm_order
from dsh_installcheck.provision.network.registry import published_fields
from dsh_installcheck.provision.plugins.fetch import fetch_plugin
from dsh_installcheck.provision.plugins.git import GitSource, remote_commits
from dsh_installcheck.provision.plugins.spec import pin_plugin, split_spec
from dsh_installcheck.rehearsal.facts import (
    NO_OTHER,
    NO_SANDBOX,
    NOT_FETCHED,
    NOT_LISTED,
    Item,
    Rehearsal,
    Suspicion,
    Update,
)
from dsh_installcheck.rehearsal.judge import cannot_load, excuse_for
from dsh_installcheck.rehearsal.search import dependents
from dsh_installcheck.rehearsal.setup import Setup
from dsh_installcheck.rehearsal.trials import TrialRunner
from dsh_installcheck.run.runner import Runner

# For each plugin: how many versions are fetched, and how many of those are started.
MOST_FETCHED, MOST_STARTED = 30, 8
TAG_VERSION = re.compile(r"\d+\.\d+\.\d+\S*$")


def replacing(record: Rehearsal, keys: list[str], item: Item) -> list[str]:
    return [*(key for key in keys if record.item(key).name != item.name), item.key]


@dataclass
class VersionSearch:
    runner: Runner
    setup: Setup
    record: Rehearsal
    trials: TrialRunner
    # The items that work together so far.
    working: list[str]

    def run(self, refused: list[Item]) -> None:
        """`refused` are the plugins of --with that could not be added."""
        record = self.record
        for suspicion in (one for one in record.suspicions if not excuse_for(self.runner.attempt, record, one)):
            olds = reversed([record.item(key) for key in suspicion.members])
            any(self._finds(old, self._with_restored(suspicion), suspicion.updates) for old in olds)
        for old in refused:
            self._finds(old, self.working, record.alternatives)

    def _with_restored(self, suspicion: Suspicion) -> list[str]:
        """Return the working items, plus the suspect and the items that were left out only because they need it."""
        record = self.record
        present = {record.item(key).name for key in self.working if record.item(key).kind != "data"}
        others = [key for one in record.suspicions for key in one.removed if one is not suspicion]
        others = [key for key in others if record.item(key).name not in present]
        back = {*suspicion.removed, *dependents(record.items, suspicion.removed)}
        back -= {*others, *dependents(record.items, others)}
        return [*self.working, *(key for key in record.asked if key in back and record.item(key).name not in present)]

    def _finds(self, old: Item, others: list[str], updates: list[Update]) -> bool:
        if (
            old.kind != "plugin"
            or old.source not in ("registry", "git")
            or (old.added and old.name not in self.setup.unpinned)
        ):
            return False
        if self.runner.testbed.sandbox is None and not self.runner.scenario.is_trusting:
            updates.append(Update(old.key, remark=NO_SANDBOX))
            return False
        try:
            specs = list(islice(self._of_git(old) if old.source == "git" else self._of_registry(old), MOST_FETCHED))
        except InstallcheckError:
            updates.append(Update(old.key, remark=NOT_LISTED))
            return False
        updates += [Update(old.key, remark=NO_OTHER)] * (not specs)
        for spec in specs:
            if sum(update.of == old.key and update.trial is not None for update in updates) == MOST_STARTED:
                break
            updates.append(update := Update(old.key))
            if (new := self._added(spec, old, update)) and self._works(replacing(self.record, others, new), update):
                return True
        return False

    def _works(self, members: list[str], update: Update) -> bool:
        trial, faults = self.trials.run_all(members)[-1]
        update.trial = trial.number
        self.working = self.working if faults else trial.members
        return not faults

    def _added(self, spec: str, old: Item, update: Update) -> Item | None:
        """Fetch and add a version, and return it unless its code shows that it cannot load."""
        provisioner = self.runner.testbed.provisioner
        try:
            plugin = fetch_plugin(
                provisioner, pin_plugin(provisioner, spec)[0], self.setup.tarballs, self.runner.scenario
            )
        except InstallcheckError:
            plugin = None
        if plugin is None or plugin.record.name != old.name or not plugin.package.manifest.patches:
            update.remark = NOT_FETCHED
            return None
        new = self.setup.join_plugin(plugin, added=True)
        update.item, self.setup.specs[new.key] = new.key, spec
        self.trials.read_code([new])
        return new if not cannot_load(self.runner.attempt, self.record, new) and self.trials.add(new) else None

    def _of_registry(self, old: Item) -> Iterator[str]:
        """Yield the other versions, newest first. A prerelease counts only if the user has one, or it is the latest."""
        testbed, wanted = self.runner.testbed, split_spec(self.setup.unpinned.get(old.name, old.name))[1]
        fields = published_fields(testbed.provisioner, testbed.tools, f"{old.name}@latest", "versions")
        versions = sorted(fields.get("versions") or [fields["version"]], key=npm_order, reverse=True)
        fits = testbed.tools.satisfies([(version, wanted or "*") for version in versions])
        for version, matches in zip(versions, fits, strict=True):
            is_offered = "-" in old.version or version == fields["version"]
            if version != old.version and (
                matches or (is_offered and not wanted) or (matches is None and "-" not in version)
            ):
                yield f"{old.name}@{version}"

    def _of_git(self, old: Item) -> Iterator[str]:
        """Yield the newest commit, and then each tag that names a version, newest first."""
        source = GitSource.parse(
            self.setup.unpinned.get(old.name) or self.setup.snapshot.profile.dependencies[old.name]
        )
        branch = f"refs/heads/{source.ref}"
        commits = remote_commits(self.runner.testbed.provisioner, source.url, ["HEAD", branch, "refs/tags/*"])
        tags = {ref: found[0] for ref in commits if (found := TAG_VERSION.search(ref)) and not ref.endswith("^{}")}
        tags.pop(branch, None)
        refs = [
            branch if branch in commits else "HEAD",
            *sorted(tags, key=lambda ref: npm_order(tags[ref]), reverse=True),
        ]
        # An annotated tag has its commit on a second line.
        for commit in dict.fromkeys(commits.get(f"{ref}^{{}}") or commits[ref] for ref in refs if ref in commits):
            if commit not in self.setup.snapshot.profile.locked_commits:
                yield f"git+{replace(source, ref=commit)}"
