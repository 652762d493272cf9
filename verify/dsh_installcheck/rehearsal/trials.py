"""Run a choice of the user's items in a throwaway home."""

import functools
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.catalogue import errors
from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import SESSION_PREFIX
from dsh_installcheck.facts.features import inventory
from dsh_installcheck.facts.progress import added, control_works
from dsh_installcheck.formats.messages import DROPPED_SECTION
from dsh_installcheck.hosts.provide import provide_host
from dsh_installcheck.judge.stages import judge_stages
from dsh_installcheck.provision.network.settings import preloading
from dsh_installcheck.provision.toolchain.tools import fit_engines
from dsh_installcheck.rehearsal import facts
from dsh_installcheck.rehearsal.facts import (
    Composed,
    Depth,
    Dropped,
    Item,
    Rehearsal,
    Trial,
    item_attempt,
    trial_attempt,
)
from dsh_installcheck.rehearsal.faults import Fault, before_the_start, faults_of, has_cleared, stages_at_start
from dsh_installcheck.rehearsal.histories import Reach, reaches
from dsh_installcheck.rehearsal.home import EXEMPTIONS
from dsh_installcheck.rehearsal.needs import reading_of
from dsh_installcheck.rehearsal.privacy import private_in_trial
from dsh_installcheck.rehearsal.private_words import code_in, words_below
from dsh_installcheck.rehearsal.search import dependents, with_needs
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


@dataclass(frozen=True)
class _Wanted:
    members: Collection[str]
    depth: Depth
    on_present: bool = False
    goes_back: bool = False
    used_in: int | None = None


class TrialRunner:
    def __init__(self, runner: Runner, setup: Setup, record: Rehearsal, tell: Callable[[Trial], None]) -> None:
        self._plain, self._runner = runner, self._for_trials(runner, setup)
        self._setup, self._record, self._tell = setup, record, tell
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

    def run(self, members: Collection[str], depth: Depth, *, again: bool = False) -> Tried:
        known = None if again else self._known_of(members, depth)
        return known or self._judged(self._run([_Wanted(members, depth)]))[0]

    def run_anew(self, wanted: Sequence[tuple[Collection[str], Depth]]) -> list[Tried]:
        return self._judged(self._run([_Wanted(*one) for one in wanted]))

    def run_all(self, members: Collection[str]) -> list[Tried]:
        full, sample = self._known_of(members, "full") or self._run_what_is_unknown(members), self._record.conversations
        if full[1] or sample is None or (self._record.keeps_data_apart and not self._record.is_data(members)):
            return [full]
        if known := self._known_of(members, "conversations"):
            return [full, known]
        wanted = [_Wanted(members, "conversations", goes_back=True)]
        if self.present and sample.formats and sample.today is None:
            wanted.append(_Wanted(self._todays, "conversations", on_present=True))
        new, *today = self._run(wanted)
        sample.today = today[0].number if today else sample.today
        return [full, *self._judged([new])]

    def run_on_present(self, members: Collection[str], depth: Depth) -> int | None:
        return self._run([_Wanted(members, depth, on_present=True)])[0].number if self.present else None

    def _known_of(self, members: Collection[str], depth: Depth) -> Tried | None:
        chosen = frozenset(members)
        whole = self._known.get((chosen, "full")) if depth != "conversations" else None
        return self._known.get((chosen, depth)) or whole

    def _run_what_is_unknown(self, members: Collection[str]) -> Tried:
        """Make a full trial. It leaves out the features and the page if an earlier one has cleared these members."""
        parent, record = self._runner.attempt, self._record
        used_in = next((one.number for one in record.trials if has_cleared(parent, record, one, members)), None)
        (tried,) = self._judged(self._run([_Wanted(members, "restart" if used_in else "full", used_in=used_in)]))
        return self._known.setdefault((frozenset(members), "full"), tried)

    def _judged(self, trials: Sequence[Trial]) -> list[Tried]:
        judged = []
        for trial in trials:
            self._add_controls(trial)
            judged.append((trial, faults_of(self._runner.attempt, self._record, trial)))
            self._known.setdefault((frozenset(trial.members), trial.depth), judged[-1])
        return judged

    def _add_controls(self, trial: Trial) -> None:
        """Run the controls that a trial's faults must be compared with, the first time that one is needed."""
        parent, record, sample = self._runner.attempt, self._record, self._record.conversations
        faults = faults_of(parent, record, trial)
        if not (sample and trial.of_conversations):
            self._try_today([fault for fault in faults if fault.leaves_dsh_usable])
        elif sample.bare is None and (
            faults or min(reaches(parent, record, trial.number), default=2) < Reach.CONTINUED
        ):
            data = [key for key in trial.members if record.item(key).kind == "data"]
            sample.bare = trial.number if data == trial.members else self._run([_Wanted(data, trial.depth)])[0].number

    def _try_today(self, faults: Sequence[Fault]) -> None:
        """Try the features or the page of the suspects on the present dsh, unless that has been done."""
        record, wanted = self._record, []
        for part in dict.fromkeys(fault.part or "full" for fault in faults):
            members = self._todays_of([fault for fault in faults if (fault.part or "full") == part])
            if not any(one.depth == part and set(members) <= set(one.members) for one in record.usual_trials):
                wanted.append(_Wanted(members, part, on_present=True))
        if wanted and self.present:
            record.usual = [trial.number for trial in (*record.usual_trials, *self._run(wanted))]

    def _todays_of(self, faults: Sequence[Fault]) -> list[str]:
        """List today's items, without the plugins that these faults have nothing to do with."""
        record, todays = self._record, self._todays
        if not all(fault.suspects for fault in faults):
            return todays
        names = {record.item(key).name for fault in faults for key in fault.suspects}
        kept = with_needs(record, (key for key in todays if record.item(key).name in names))
        others = {key for key in todays if record.item(key).kind == "plugin" and key not in kept}
        return [key for key in todays if key not in others | dependents(record.items, others)]

    def _run(self, wanted: Sequence[_Wanted]) -> list[Trial]:
        record, trials = self._record, list[Trial]()
        for number, one in enumerate(wanted, len(record.trials) + 1):
            keys = record.may_meet(one.members, one.depth)
            part = None if one.depth in ("start", "full", "conversations") else one.depth
            is_full, of_conversations = one.depth in ("full", "restart"), one.depth == "conversations"
            trials.append(Trial(number, keys, is_full, one.on_present, of_conversations, part, one.used_in))
            self._tell(trials[-1])
        works = [partial(self._perform, trial, one.goes_back) for trial, one in zip(trials, wanted, strict=True)]
        self._runner.side_by_side(works)
        record.trials += trials
        return trials

    def _perform(self, trial: Trial, goes_back: bool, runner: Runner) -> None:
        testbed = self.present.testbed if trial.on_present and self.present else runner.testbed
        scenario = testbed.scenario if trial.full else structs.replace(testbed.scenario, late_window=0)
        # The tour of the page must find its own conversation, so the user's list of projects stays out of that home.
        apart = [key for key in trial.members if not self._setup.stores.get(key, "").startswith(WORKSPACES)]
        attempt = trial_attempt(runner.attempt, self._record, trial)

        def furnish(workspace: Workspace) -> None:
            self._hide_users_own(workspace, attempt)
            self._setup.lay_out(apart, workspace.dsh_home, workspace.profile_folder)

        stays_offline = self._record.keeps_data_apart and self._record.is_data(trial.members)
        testbed = replace(testbed, scenario=scenario, stays_offline=stays_offline)
        outer = replace(runner, attempt=attempt, testbed=testbed, furnish=furnish)
        with outer.new_workspace(layout.MAIN) as inner:
            self._hide_users_own(inner.workspace, attempt, with_conversations=trial.of_conversations)
            started = self._start(inner, runner.attempt, trial, goes_back)
        if started and not errors(judge_stages(attempt, stages_at_start(trial.depth))):
            stages = facts.stages_in_use(attempt, trial)
            outer.walk([stage for stage in stages if stage.calibrates])
            outer.side_by_side([partial(Runner.walk, stages=[stage]) for stage in stages[::-1] if not stage.calibrates])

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

    def _start(self, runner: Runner, parent: Attempt, trial: Trial, goes_back: bool) -> bool:
        workspace = runner.workspace
        self._setup.lay_out(trial.members, workspace.dsh_home, workspace.profile_folder)
        if trial.of_conversations and self._setup.sample.conversations:
            shutil.copytree(self._setup.snapshot.conversations, workspace.dsh_home, dirs_exist_ok=True)
        dsh.dump(workspace, layout.DUMP_ADDED)
        rows = workspace.journal.rows(layout.DUMP_ADDED) or []
        workspace.recorder.note(facts.COMPOSED, [Composed(row.id, row.layer) for row in rows if row.id])
        if before_the_start(parent, self._record, trial):
            return False
        if trial.of_conversations:
            had_settings = (workspace.dsh_home / SETTINGS).exists()
            start_host(workspace, layout.BOOT, runner.launch_with_plugin, self._opening(), core={"lingerMs": 0})
            self._note_dropped_settings(workspace, trial)
            if goes_back and self.present:
                workspace.recorder.note(
                    facts.LOST_SETTINGS, had_settings and not (workspace.dsh_home / SETTINGS).exists()
                )
                self._go_back(workspace, self.present)
            return True
        with self._noting_what_is_sought(workspace, trial):
            runner.walk(stages_at_start(trial.depth))
        return True

    def _note_dropped_settings(self, workspace: Workspace, trial: Trial) -> None:
        """From 0.1.7 on, dsh moves settings.yaml into the profile, and only logs a section that it refuses."""
        report = workspace.journal.report(layout.BOOT)
        sections = DROPPED_SECTION.findall("\n".join(report.logged)) if report else []
        plugins = [item for item in map(self._record.item, trial.members) if item.kind == "plugin"]
        hosts = (inventory(self.present.attempt.base).registered or {}).get("setting", ()) if self.present else ()
        dropped = [Dropped([item.name for item in plugins if self._names(item, one)], one in hosts) for one in sections]
        workspace.recorder.note(facts.DROPPED, dropped)
        self._setup.dropped_sections[trial.number] = sections

    def _names(self, item: Item, text: str) -> bool:
        """Whether a plugin's code has this text in quotes."""
        return any(f"{quote}{text}{quote}".lower().encode() in self._code_of(item) for quote in "'\"`")

    def _go_back(self, workspace: Workspace, present: Runner) -> None:
        """Start the present dsh, with today's plugins, on all that the new dsh has left in the home."""
        if os.path.lexists(profiles := workspace.dsh_home / "profiles"):
            profiles.rename(workspace.new_folder("aside") / profiles.name)
        todays = self._record.may_meet(self._todays, "conversations")
        self._setup.lay_out_profile(todays, workspace.dsh_home, workspace.profile_folder)
        workspace.recorder.hide(dict.fromkeys(present.testbed.host.folders, "<host>"))
        moved = replace(workspace, testbed=replace(present.testbed, stays_offline=workspace.testbed.stays_offline))
        start_host(moved, facts.GOING_BACK, present.launch, self._opening(goes_back=True), core={"abrupt": True})

    def _opening(self, *, goes_back: bool = False) -> Parts:
        conversations = self._setup.sample.conversations
        coded = [item for item in self._record.items if item.key in self._setup.code]
        writers = {
            kind: list(dict.fromkeys(item.name for item in coded if self._names(item, kind)))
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
        withheld = {"credentials", *["settings"] * (self._record.keeps_data_apart or not self._setup.copies_data)}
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
        testbed = replace(runner.testbed, scenario=scenario, readable=(), hidden=())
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
