"""Walk one attempt through the sequence, and gather its journals and controls."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, wait
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from typing import Protocol, TypeVar

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.bundle.recorder import under
from dsh_installcheck.facts.attempt import Attempt, WithPackage
from dsh_installcheck.hosts.host import Host
from dsh_installcheck.provision.plugins.fetch import PackedPlugin
from dsh_installcheck.run.boot import Parts
from dsh_installcheck.run.control import Control
from dsh_installcheck.run.hooks import Hooks, Orders
from dsh_installcheck.run.install import prepare, prepare_and_add
from dsh_installcheck.run.keeping import write_entrance
from dsh_installcheck.run.launch import Launch
from dsh_installcheck.run.recording import Recording
from dsh_installcheck.run.workspace import Testbed, Workspace, open_workspace
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.system.holds import remove_tree

T = TypeVar("T")


class Watcher(Protocol):
    """The runner tells a watcher when plugin code may be running."""

    def plugin_starts(self) -> None: ...

    def plugin_stopped(self) -> None: ...


class Alerts(Protocol):
    """These show the user what is wrong before the cell has ended."""

    def before(self, runner: "Runner", latest: Sequence[sequence.Stage], unfinished: list[str]) -> None:
        """Show the errors so far, if `latest` has any. `unfinished` names the next stage, after one around it."""

    def settled(self, runner: "Runner", report: bytes) -> None:
        """Show the rows that have failed in a host that is still running."""

    def show(self, attempt: Attempt, findings: Sequence[Finding]) -> None: ...


@dataclass(frozen=True)
class _EarlyWork:
    runner: "Runner"
    future: Future[None]


@dataclass(frozen=True)
class Runner:
    """What a topic's observe.py works with. Its copies share one record, so another thread gets a `branch`."""

    attempt: Attempt
    recording: Recording
    testbed: Testbed
    plugin: PackedPlugin
    watcher: Watcher
    # This judges the record so far, for a topic whose next step depends on the findings.
    judge: sequence.Judging
    observers: Sequence[Hooks["Runner"]]
    previous: PackedPlugin | None = None
    resume_hosts: Sequence[Host] = ()
    successor: PackedPlugin | None = None
    # The list of stages that is being run.
    stages: Sequence[sequence.Stage] = ()
    # The stages around these, while these run inside one of them.
    outer_stages: Sequence[sequence.Stage] = ()
    # Threads for the cores that no cell uses, and the work that was given to them.
    spare: Executor | None = None
    early: dict[sequence.Stage, _EarlyWork] = field(default_factory=dict)
    # This puts the plugin into a new home, for a procedure that does not add it with dsh's command.
    furnish: Callable[[Workspace], None] | None = None
    alerts: Alerts | None = None
    _workspace: Workspace | None = None

    @property
    def scenario(self) -> Scenario:
        """The scenario with its file paths, which the record's copy does not have."""
        return self.testbed.scenario

    @property
    def workspace(self) -> Workspace:
        assert self._workspace, "this stage belongs inside a workspace"
        return self._workspace

    @property
    def launch(self) -> Launch:
        return Launch.learned_from(self.attempt.base)

    @property
    def launch_with_plugin(self) -> Launch:
        return self.launch.with_plugin(self.attempt.name, self.attempt.package.members)

    def in_profile(self, name: str) -> "Runner":
        testbed = replace(self.testbed, profile=name, scenario=self.attempt.for_profile(self.scenario, name))
        return replace(self, attempt=self.attempt.in_profile(name), testbed=testbed)

    def install(self) -> bool:
        """Put the plugin into this runner's new home, and return whether that worked."""
        if self.furnish is None:
            return prepare_and_add(self.workspace, layout.ADD, self.plugin)
        self.furnish(self.workspace)
        return True

    def start_early(self, stage: sequence.Stage, work: Callable[["Runner"], None]) -> None:
        """Start a later stage's work now, if a core is spare. That stage then calls `finish`."""
        if self.spare and stage in (*self.stages, *self.outer_stages):
            branch = self.branch()
            self.early[stage] = _EarlyWork(branch, self.spare.submit(work, branch))

    def finish(self, stage: sequence.Stage, work: Callable[["Runner"], None]) -> None:
        """Wait for a stage's work and add it to the record, or do it now if it has not started."""
        started = self.early.pop(stage, None)
        if started is None or started.future.cancel():
            work(self)
            return
        wait([started.future])
        self.merge(started.runner)
        started.future.result()

    def side_by_side(self, works: Sequence[Callable[["Runner"], None]]) -> None:
        """Do pieces of work that do not need each other, at the same time if a core is spare."""
        branches = [self.branch() for _ in works]
        pairs = list(zip(works, branches, strict=True))
        futures = [self.spare.submit(*pair) if self.spare and place else None for place, pair in enumerate(pairs)]
        try:
            for (work, branch), future in zip(pairs, futures, strict=True):
                if future is None or future.cancel():
                    work(branch)
        finally:
            begun = [future for future in futures if future and not future.cancel()]
            wait(begun)
            for branch in branches:
                self.merge(branch)
        for future in begun:
            future.result()

    def branch(self) -> "Runner":
        """Return a runner outside any workspace, which reads this one's record and writes only its own."""
        return self._on(Recording({}, self.recording.packages, outer=self.recording), None)

    def snapshot(self) -> "Runner":
        """Return a runner on a copy of the record so far, redacted as it will be stored. Another thread may use it."""
        files = dict(self.recording.files)
        if self._workspace:
            files |= under(self.attempt.journal.folder, self._workspace.files())
        return self._on(Recording(files, self.recording.packages), self._workspace)

    def _on(self, recording: Recording, workspace: Workspace | None) -> "Runner":
        own = self.attempt.record
        record = structs.replace(own, controls=dict(own.controls), unfinished=list(own.unfinished))
        # A procedure's attempt has a package that is in no record.
        has_own_package = isinstance(self.attempt.source, WithPackage)
        source = WithPackage(recording, self.attempt.package) if has_own_package else recording
        attempt = replace(self.attempt, source=source, record=record)
        return replace(
            self, attempt=attempt, recording=recording, spare=None, early={}, alerts=None, _workspace=workspace
        )

    def merge(self, branch: "Runner") -> None:
        self.recording.files |= branch.recording.files
        self.recording.kept |= branch.recording.kept
        # The branch also holds the controls that it began with, and this runner may have replaced one since.
        for purpose, folder in branch.attempt.record.controls.items():
            self.attempt.record.controls.setdefault(purpose, folder)

    def alone(self) -> "Runner":
        return replace(self, attempt=self.attempt.alone(), testbed=replace(self.testbed, neighbours=()))

    def walk(self, stages: Sequence[sequence.Stage], procedure: Hooks["Runner"] | None = None) -> None:
        runner = replace(self, stages=stages, early=self.early if self._workspace else {})
        try:
            runner._run_stages([*self.observers, *filter(None, [procedure])])
        finally:
            if not self._workspace:
                runner._discard_early_work()

    def _discard_early_work(self) -> None:
        """End the work that started early for stages that did not come. It never joins the record."""
        started = [work for work in self.early.values() if not work.future.cancel()]
        wait([work.future for work in started])
        for work in started:
            for root in work.runner.recording.kept.values():
                remove_tree(root)

    def _run_stages(self, everyone: Sequence[Hooks["Runner"]]) -> None:
        for stage in sequence.due(self.stages, self.attempt):
            if self.is_the_cells_own:
                self.testbed.provisioner.recorder.announce(stage.activity)
            try:
                if stage.inner:
                    replace(self, outer_stages=self.stages).walk_in_new_home(stage.inner)
                for step in filter(None, (observer.steps.get(stage) for observer in everyone)):
                    step(self)
            except Exception:
                if self.attempt.workspace == layout.MAIN:
                    self.attempt.record.unfinished.insert(0, stage.name)
                raise
            if self.alerts and stage.alerts and self.is_the_cells_own:
                enclosing = [outer.name for outer in self.outer_stages if outer.inner]
                end = self.stages.index(stage) + 1
                self.alerts.before(
                    self, self.stages[:end] if enclosing else [stage], [*enclosing, self.stages[end].name]
                )

    @property
    def is_the_cells_own(self) -> bool:
        """Whether these are the cell's own stages, and not those that a topic runs again in some other way."""
        stages = self.outer_stages if self._workspace else self.stages
        return stages is sequence.CELL and self.attempt.workspace == layout.MAIN

    def walk_in_new_home(self, stages: Sequence[sequence.Stage]) -> None:
        with self.new_workspace(self.attempt.workspace) as inner:
            if prepare(inner.workspace, [self.plugin]):
                inner.walk(stages)

    def record_control(self, purpose: str, control: Control) -> Control:
        self.attempt.record.controls[self.attempt.scoped(purpose)] = control.folder
        self.recording.files |= under(control.folder, control.files)
        return control

    @contextmanager
    def new_workspace(self, name: str) -> Iterator["Runner"]:
        """Open a workspace and yield a runner inside it. Its journal joins the record even if the work raises."""
        testbed, folder = self.testbed, f"{self.attempt.record.folder}/{name}"
        self.watcher.plugin_starts()
        with open_workspace(testbed, keep=testbed.keep) as workspace:
            self.recording.open[folder] = workspace.recorder
            try:
                yield replace(self, attempt=self.attempt.inside(name), _workspace=workspace)
            finally:
                self.recording.files |= under(folder, workspace.files())
                del self.recording.open[folder]
                if testbed.keep:
                    write_entrance(workspace)
                    self.recording.kept[folder] = workspace.root

    def apart(self, name: str) -> AbstractContextManager["Runner"]:
        return self.new_workspace(self.attempt.apart(name).workspace)

    def hooks(self, kind: Callable[[Hooks["Runner"]], Mapping[sequence.Stage, T]]) -> list[T]:
        """Return the topics' hooks of one kind, for the stages that are being run."""
        return [
            kind(observer)[stage] for stage in self.stages for observer in self.observers if stage in kind(observer)
        ]

    def orders(self, boot: Callable[[Hooks["Runner"]], Orders["Runner"]]) -> Parts:
        """Collect the topics' orders for the probe in one of the boots."""
        return {module: orders for hook in self.hooks(boot) for module, orders in hook(self).items()}
