"""Run a choice of the user's items in a throwaway home."""

import functools
import json
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.catalogue import errors, has_trait
from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import SESSION_PREFIX
from dsh_installcheck.facts.progress import added, control_works
from dsh_installcheck.hosts.provide import provide_host
from dsh_installcheck.judge.stages import judge_stages
from dsh_installcheck.provision.network.settings import preloading
from dsh_installcheck.provision.toolchain.tools import fit_engines
from dsh_installcheck.rehearsal import facts
from dsh_installcheck.rehearsal.facts import Composed, Depth, Item, Rehearsal, Trial, item_attempt, trial_attempt
from dsh_installcheck.rehearsal.faults import Fault, before_the_start, faults_of, stages_at_start
from dsh_installcheck.rehearsal.histories import Reach, reaches
from dsh_installcheck.rehearsal.home import EXEMPTIONS
from dsh_installcheck.rehearsal.needs import reading_of
from dsh_installcheck.rehearsal.privacy import private_in_trial
from dsh_installcheck.rehearsal.private_words import code_in, words_below
from dsh_installcheck.rehearsal.setup import Setup
from dsh_installcheck.rehearsal.snapshot import MODULES
from dsh_installcheck.rehearsal.stored_data import SETTINGS, WORKSPACES
from dsh_installcheck.run import dsh
from dsh_installcheck.run.boot import Parts, read_attachment, start_host
from dsh_installcheck.run.install import prepare
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.run.workspace import Workspace

SOUGHT_WATCHER, CONVERSATIONS_PART = (
    Path(__file__).resolve().with_name(name) for name in ("sought.cjs", "conversations.mjs")
)
FRESH_SESSION = f"{SESSION_PREFIX}003"
Tried = tuple[Trial, list[Fault]]


class TrialRunner:
    def __init__(self, runner: Runner, setup: Setup, record: Rehearsal) -> None:
        self._plain, self._runner = runner, self._for_trials(runner, setup)
        self._setup, self._record = setup, record
        self._words_below, self._code_in = functools.cache(words_below), functools.cache(code_in)
        self._known: dict[tuple[frozenset[str], Depth], Tried] = {}

    @staticmethod
    def _for_trials(runner: Runner, setup: Setup) -> Runner:
        snapshot = setup.snapshot
        testbed = replace(
            runner.testbed,
            skips_waits=True,
            takes_pictures=False,
            keeps_variable=setup.keeps_variable,
            answers_any_model=setup.copies_data,
            readable=[snapshot.folder, *snapshot.outside],
            hidden=[*snapshot.hidden, snapshot.data, snapshot.conversations],
        )
        return replace(runner, testbed=testbed)

    @functools.cached_property
    def present(self) -> Runner | None:
        """A runner on the user's present dsh, if that is another one than the new dsh and works without plugins."""
        testbed, request = self._plain.testbed, self._setup.present
        try:
            host = request and provide_host(testbed.provisioner, testbed.tools, request)
            tools = host and fit_engines(testbed.provisioner, testbed.tools, host.node_range)
        except UnavailableError:
            return None
        if not (host and tools):
            return None
        if host.record.version == testbed.host.record.version:
            self._record.present = host.record.version
            return None
        attempt = replace(self._plain.attempt, scope=facts.PRESENT)
        runner = replace(self._plain, attempt=attempt, testbed=replace(testbed, host=host, tools=tools))
        runner.walk([sequence.CONTROL])
        if not control_works(attempt):
            return None
        self._record.present = host.record.version
        return self._for_trials(runner, self._setup)

    @property
    def _todays(self) -> list[str]:
        return [item.key for item in self._record.items if not item.added]

    def run(self, members: Collection[str], depth: Depth, *, again: bool = False, goes_back: bool = False) -> Tried:
        chosen = frozenset(members)
        known = self._known.get((chosen, depth)) or (depth == "start" and self._known.get((chosen, "full")))
        if known and not again:
            return known
        trial = self._run(self._runner, chosen, depth, goes_back=goes_back)
        self._add_controls(trial)
        tried = trial, faults_of(self._runner.attempt, self._record, trial)
        self._known.setdefault((chosen, depth), tried)
        return tried

    def run_all(self, members: Collection[str]) -> list[Tried]:
        full, sample = self.run(members, "full"), self._record.conversations
        if full[1] or sample is None:
            return [full]
        if sample.formats and sample.today is None:
            sample.today = self.run_on_present(self._todays, "conversations")
        return [full, self.run(members, "conversations", goes_back=True)]

    def run_on_present(self, members: Collection[str], depth: Depth) -> int | None:
        return self._run(self.present, members, depth).number if self.present else None

    def _add_controls(self, trial: Trial) -> None:
        """Run the controls that a trial's faults must be compared with, the first time that one is needed."""
        parent, record, sample = self._runner.attempt, self._record, self._record.conversations
        faults = faults_of(parent, record, trial)
        if sample and trial.of_conversations:
            if sample.bare is None and (
                faults or min(reaches(parent, record, trial.number), default=2) < Reach.CONTINUED
            ):
                data = [key for key in trial.members if record.item(key).kind == "data"]
                sample.bare = (
                    trial.number if data == trial.members else self._run(self._runner, data, trial.depth).number
                )
        elif record.usual is None and any(has_trait(fault.finding.check, "of-one-feature") for fault in faults):
            record.usual = self.run_on_present(self._todays, "full")

    def _run(self, runner: Runner, members: Collection[str], depth: Depth, *, goes_back: bool = False) -> Trial:
        record, parent, of_conversations = self._record, self._runner.attempt, depth == "conversations"
        keys, on_present = [item.key for item in record.items if item.key in members], runner is not self._runner
        trial = Trial(len(record.trials) + 1, keys, depth == "full", on_present, of_conversations)
        scenario = runner.scenario if trial.full else structs.replace(runner.scenario, late_window=0)
        # The tour of the page must find its own conversation, so the user's list of projects stays out of that home.
        apart = [key for key in keys if not self._setup.stores.get(key, "").startswith(WORKSPACES)]
        attempt = trial_attempt(parent, record, trial)

        def furnish(workspace: Workspace) -> None:
            self._hide_users_own(workspace, attempt)
            self._setup.lay_out(apart, workspace.dsh_home, workspace.profile_folder)

        testbed = replace(runner.testbed, scenario=scenario, label=f"trial {trial.number}")
        outer = replace(runner, attempt=attempt, testbed=testbed, furnish=furnish)
        with outer.new_workspace(layout.MAIN) as inner:
            self._hide_users_own(inner.workspace, attempt, with_conversations=of_conversations)
            started = self._start(inner, trial, goes_back)
        if started and not errors(judge_stages(outer.attempt, stages_at_start(depth))):
            outer.walk(facts.stages_in_use(outer.attempt, trial))
        record.trials.append(trial)
        return trial

    def _hide_users_own(self, workspace: Workspace, attempt: Attempt, *, with_conversations: bool = False) -> None:
        """Call this for each home before anything of the user's is put into it."""
        snapshot = self._setup.snapshot
        words = self._words_below(snapshot.data)
        if with_conversations:
            words = words | self._words_below(snapshot.conversations)
        code = b"\n".join(self._code_of(item) for item in self._record.items if item.key in self._setup.code)
        private = private_in_trial(self._runner.attempt, attempt, self._record, snapshot, words, code)
        workspace.recorder.hide_private(private)

    def _code_of(self, item: Item) -> bytes:
        return self._code_in(self._setup.code[item.key].tarball(self._setup.tarballs))

    def _start(self, runner: Runner, trial: Trial, goes_back: bool) -> bool:
        workspace = runner.workspace
        self._setup.lay_out(trial.members, workspace.dsh_home, workspace.profile_folder)
        if trial.of_conversations and self._setup.sample.conversations:
            shutil.copytree(self._setup.snapshot.conversations, workspace.dsh_home, dirs_exist_ok=True)
        dsh.dump(workspace, layout.DUMP_ADDED)
        rows = workspace.journal.rows(layout.DUMP_ADDED) or []
        workspace.recorder.note(facts.COMPOSED, [Composed(row.id, row.layer) for row in rows if row.id])
        if before_the_start(self._runner.attempt, self._record, trial):
            return False
        if trial.of_conversations:
            had_settings = (workspace.dsh_home / SETTINGS).exists()
            start_host(workspace, layout.BOOT, runner.launch_with_plugin, self._opening(), core={"lingerMs": 0})
            if goes_back and self.present:
                workspace.recorder.note(
                    facts.LOST_SETTINGS, had_settings and not (workspace.dsh_home / SETTINGS).exists()
                )
                self._go_back(workspace, self.present)
            return True
        with self._noting_what_is_sought(workspace, trial):
            runner.walk(stages_at_start(trial.depth))
        return True

    def _go_back(self, workspace: Workspace, present: Runner) -> None:
        """Start the present dsh, with today's plugins, on all that the new dsh has left in the home."""
        if os.path.lexists(profiles := workspace.dsh_home / "profiles"):
            profiles.rename(workspace.new_folder("aside") / profiles.name)
        self._setup.lay_out_profile(self._todays, workspace.dsh_home, workspace.profile_folder)
        workspace.recorder.hide(dict.fromkeys(present.testbed.host.folders, "<host>"))
        moved = replace(workspace, testbed=present.testbed)
        start_host(moved, facts.GOING_BACK, present.launch, self._opening(goes_back=True), core={"abrupt": True})

    def _opening(self, *, goes_back: bool = False) -> Parts:
        conversations = self._setup.sample.conversations
        code = {item.name: self._code_of(item) for item in self._record.items if item.key in self._setup.code}
        writers = {
            kind: [name for name, text in code.items() if any(f"{q}{kind}{q}".lower().encode() in text for q in "'\"`")]
            for kind in {kind for conversation in conversations for kind in conversation.kinds}
        }
        sessions = [{"id": conversation.id, "cwd": conversation.cwd} for conversation in conversations]
        return {
            CONVERSATIONS_PART: {
                "sessions": sessions,
                "fresh": FRESH_SESSION,
                "writers": writers,
                "goesBack": goes_back,
            }
        }

    @contextmanager
    def _noting_what_is_sought(self, workspace: Workspace, trial: Trial) -> Iterator[None]:
        file, snapshot = workspace.root / facts.SOUGHT, self._setup.snapshot
        folders = [folder.as_posix() for folder in (workspace.root, snapshot.folder, *snapshot.outside)]
        orders = {"DSH_INSTALLCHECK_SOUGHT": json.dumps({"file": os.fspath(file), "pluginFolders": folders})}
        scenario = structs.replace(workspace.testbed.scenario, env=orders | preloading(SOUGHT_WATCHER))
        workspace.testbed = replace(workspace.testbed, scenario=scenario)
        yield
        noted = (read_attachment(file) or b"").split()
        kinds = [kind for kind in ("variable", "file", "terminal") if kind.encode() in noted]
        items = [self._record.item(key) for key in trial.members]
        readings = (reading_of(self._runner.attempt, self._record, item) for item in items)
        used = {
            one.owner
            for reading in readings
            for one in reading.references
            if (one.side, one.kind) == ("server", "member")
        }
        # The copy never has the user's keys. A failure that needs altered data is traced to that data by the search.
        withheld = {"credentials", *["settings"] * (not self._setup.copies_data)}
        has_secret = any(item.has_secret for item in items if item.kind == "entry")
        workspace.recorder.note(facts.SOUGHT, [*kinds, *sorted(used & withheld), *["secret"] * has_secret])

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
        with outer.new_workspace(layout.MAIN) as inner:
            self._hide_users_own(inner.workspace, outer.attempt)
            folder = inner.workspace.profile_folder
            if prepare(inner.workspace, [plugin], create=True):
                if EXEMPTIONS in profile.settings:
                    (folder / EXEMPTIONS).write_bytes(profile.settings[EXEMPTIONS].encode())
                inner.walk(facts.ADDITION)
            if added(inner.attempt):
                self._setup.installed_in[item.key] = (folder / MODULES).rename(
                    Path(tempfile.mkdtemp(dir=self._setup.snapshot.folder), MODULES)
                )
        return not errors(judge_stages(outer.attempt, facts.ADDITION))
