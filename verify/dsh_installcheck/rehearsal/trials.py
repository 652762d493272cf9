"""Run a choice of the user's items in a throwaway home, and record it without the user's values."""

import json
import os
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.recorder import under
from dsh_installcheck.bundle.scrubbing import Scrubber, words_of_host
from dsh_installcheck.catalogue import errors
from dsh_installcheck.facts.progress import added
from dsh_installcheck.judge.stages import judge_stages
from dsh_installcheck.provision.network.settings import preloading
from dsh_installcheck.rehearsal.facts import (
    ADDITION,
    COMPOSED,
    FIRST_START,
    IN_BROWSER,
    SOUGHT,
    TRIAL,
    Composed,
    Item,
    Rehearsal,
    Trial,
    item_attempt,
    trial_attempt,
)
from dsh_installcheck.rehearsal.faults import Fault, before_the_start, faults_of
from dsh_installcheck.rehearsal.home import EXEMPTIONS
from dsh_installcheck.rehearsal.needs import reading_of
from dsh_installcheck.rehearsal.plain_words import PlainWords
from dsh_installcheck.rehearsal.setup import Setup
from dsh_installcheck.rehearsal.snapshot import MODULES
from dsh_installcheck.run import dsh
from dsh_installcheck.run.boot import read_attachment
from dsh_installcheck.run.install import prepare
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.run.workspace import Workspace

# These files are not recorded: the dump is full of the user's values, and the .jsonl files hold a conversation.
NEVER_KEPT = (f"{layout.DUMP_ADDED}.stdout", ".jsonl")
# The copy has neither the user's keys nor the user's settings.
WITHHELD_SERVICES = {"credentials", "settings"}
SOUGHT_WATCHER = Path(__file__).resolve().with_name("sought.cjs")


class TrialRunner:
    def __init__(self, runner: Runner, setup: Setup, record: Rehearsal) -> None:
        snapshot = setup.snapshot
        readable = [snapshot.folder, *snapshot.outside]
        testbed = replace(
            runner.testbed,
            skips_waits=True,
            keeps_variable=setup.keeps_variable,
            readable=readable,
            hidden=snapshot.hidden,
        )
        self._runner, self._setup, self._record = replace(runner, testbed=testbed), setup, record
        self._known: dict[tuple[frozenset[str], bool], tuple[Trial, list[Fault]]] = {}

    def run(self, members: Collection[str], *, full: bool, again: bool = False) -> tuple[Trial, list[Fault]]:
        chosen = frozenset(members)
        if again:
            return self._run(self._runner, chosen, full=full)
        if known := self._known.get((chosen, True)) or self._known.get((chosen, full)):
            return known
        return self._known.setdefault((chosen, full), self._run(self._runner, chosen, full=full))

    def run_on(self, present: Runner, like: Trial) -> Trial:
        testbed = replace(self._runner.testbed, host=present.testbed.host, tools=present.testbed.tools)
        return self._run(replace(self._runner, testbed=testbed), like.members, full=like.full, on_present=True)[0]

    def _run(
        self, runner: Runner, members: Collection[str], *, full: bool, on_present: bool = False
    ) -> tuple[Trial, list[Fault]]:
        record, parent = self._record, self._runner.attempt
        trial = Trial(len(record.trials) + 1, [one.key for one in record.items if one.key in members], full, on_present)
        scenario = runner.scenario if full else structs.replace(runner.scenario, late_window=0)
        testbed = replace(runner.testbed, scenario=scenario, label=f"trial {trial.number}")
        outer = replace(runner, attempt=trial_attempt(parent, record, trial), testbed=testbed)
        with self._scrubbed(outer), outer.new_workspace(layout.MAIN) as inner:
            workspace = inner.workspace
            self._setup.lay_out(members, workspace.dsh_home, workspace.profile_folder)
            dsh.dump(workspace, layout.DUMP_ADDED)
            rows = workspace.journal.rows(layout.DUMP_ADDED) or []
            workspace.recorder.note(COMPOSED, [Composed(row.id, row.layer) for row in rows if row.id])
            if not before_the_start(parent, record, trial):
                with self._noting_what_is_sought(workspace, trial):
                    inner.walk(TRIAL if full else FIRST_START)
                workspace.testbed = inner.testbed
                inner.walk(IN_BROWSER if full else ())
        record.trials.append(trial)
        return trial, faults_of(parent, record, trial)

    @contextmanager
    def _noting_what_is_sought(self, workspace: Workspace, trial: Trial) -> Iterator[None]:
        file, snapshot = workspace.root / SOUGHT, self._setup.snapshot
        folders = [folder.as_posix() for folder in (workspace.root, snapshot.folder, *snapshot.outside)]
        orders = {"DSH_INSTALLCHECK_SOUGHT": json.dumps({"file": os.fspath(file), "pluginFolders": folders})}
        scenario = structs.replace(workspace.testbed.scenario, env=orders | preloading(SOUGHT_WATCHER))
        workspace.testbed = replace(workspace.testbed, scenario=scenario)
        yield
        noted = (read_attachment(file) or b"").split()
        kinds = [kind for kind in ("variable", "file", "terminal") if kind.encode() in noted]
        items = [self._record.item(key) for key in trial.members]
        references = (
            reference for item in items for reference in reading_of(self._runner.attempt, self._record, item).references
        )
        services = {
            reference.owner for reference in references if (reference.side, reference.kind) == ("server", "member")
        }
        kinds += [*sorted(services & WITHHELD_SERVICES), *["secret"] * any(item.has_secret for item in items)]
        workspace.recorder.note(SOUGHT, kinds)

    def read_code(self, items: Sequence[Item]) -> None:
        code, runner = self._setup.code, self._runner
        for item in (item for item in items if item.key in code):
            others = [plugin for plugin in code.values() if plugin.record.name != item.name]
            attempt, testbed = (
                item_attempt(runner.attempt, self._record, item),
                replace(runner.testbed, neighbours=others),
            )
            replace(runner, attempt=attempt, testbed=testbed, plugin=code[item.key]).walk([sequence.CODE])

    def add(self, item: Item) -> bool:
        """Add a plugin in a new profile. In the user's, pnpm would need every plugin's source, and some may be gone."""
        runner, profile, plugin = self._runner, self._setup.snapshot.profile, self._setup.code[item.key]
        scenario = structs.replace(runner.scenario, allow_builds=profile.approved_builds)
        testbed = replace(runner.testbed, scenario=scenario, label=item.name, readable=(), hidden=())
        outer = replace(
            runner, attempt=item_attempt(runner.attempt, self._record, item), testbed=testbed, plugin=plugin
        )
        with self._scrubbed(outer), outer.new_workspace(layout.MAIN) as inner:
            folder = inner.workspace.profile_folder
            if prepare(inner.workspace, [plugin], create=True):
                if EXEMPTIONS in profile.settings:
                    (folder / EXEMPTIONS).write_bytes(profile.settings[EXEMPTIONS].encode())
                inner.walk(ADDITION)
            if added(inner.attempt):
                self._setup.installed_in[item.key] = (folder / MODULES).rename(
                    Path(tempfile.mkdtemp(dir=self._setup.snapshot.folder), MODULES)
                )
        return not errors(judge_stages(outer.attempt, ADDITION))

    @contextmanager
    def _scrubbed(self, runner: Runner) -> Iterator[None]:
        try:
            yield
        finally:
            files, inside = runner.recording.files, f"{runner.attempt.record.folder}/{layout.MAIN}/"
            raw = {name.removeprefix(inside): files.pop(name) for name in list(files) if name.startswith(inside)}
            kept = self.scrubber().files({name: data for name, data in raw.items() if not name.endswith(NEVER_KEPT)})
            files |= under(inside.rstrip("/"), kept)

    def scrubber(self) -> Scrubber:
        snapshot, control = self._setup.snapshot, self._runner.attempt.base
        names = [text for item in self._record.items for row in item.rows for text in (row.id or "", row.name)]
        names += [
            text
            for item in self._record.items
            for text in (item.name, *item.scripts, *(one.target for one in item.overrides))
        ]
        readings = (reading_of(self._runner.attempt, self._record, item) for item in self._record.items)
        names += [
            name
            for reading in readings
            for reference in reading.references
            for name in (reference.owner, reference.name)
        ]
        public = [*names, *(item.version for item in self._record.items), *words_of_host(control)]
        values = [value for patch in snapshot.profile.patches.values() for value in patch.values]
        paths = dict.fromkeys(snapshot.private, "<your folder>") | {snapshot.folder: "<copy>"}
        # The values are also hidden in redacted form, since the record has already replaced the user's home folder.
        machine = self._runner.testbed.provisioner.machine
        values += [machine.text(text) for text in (*values, *map(os.fspath, snapshot.private))]
        return PlainWords([value for value in values if not (value[:1] == "<" and value[-1:] == ">")], public, paths)
