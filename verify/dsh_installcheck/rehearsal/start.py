"""From a user's profiles to a sealed rehearsal, and the advice that follows from it."""

import json
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import Result, Verdict, overall
from dsh_installcheck.errors import InputError, UnavailableError
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.lacking import lacking_packages
from dsh_installcheck.formats.archive import write_package
from dsh_installcheck.formats.host_spec import parse_host
from dsh_installcheck.formats.versions import exact_version
from dsh_installcheck.hosts.host import HostRequest
from dsh_installcheck.hosts.kinds import kind_of
from dsh_installcheck.language import N_, _
from dsh_installcheck.pipeline.coordinator import execute_prepared
from dsh_installcheck.pipeline.fetch import Fetched
from dsh_installcheck.pipeline.run_folder import Sealed
from dsh_installcheck.pipeline.task import Task
from dsh_installcheck.pipeline.tasks import TaskMaker
from dsh_installcheck.plan.build import build_plan
from dsh_installcheck.plan.hosts import HostExpander
from dsh_installcheck.plan.model import HostRef
from dsh_installcheck.provision.plugins.fetch import PackedPlugin, fetch_plugin
from dsh_installcheck.provision.plugins.git import GitSource
from dsh_installcheck.provision.plugins.spec import FETCHED_KINDS, pin_plugin, split_spec
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.sandbox import provide_sandbox, refuse_without_sandbox
from dsh_installcheck.rehearsal.advice import Advice, HostFaults
from dsh_installcheck.rehearsal.home import Profile, active_home
from dsh_installcheck.rehearsal.judge import conclude
from dsh_installcheck.rehearsal.observe import rehearse
from dsh_installcheck.rehearsal.present import present_host, uses_npx
from dsh_installcheck.rehearsal.setup import Setup
from dsh_installcheck.rehearsal.snapshot import take_snapshot
from dsh_installcheck.rehearsal.steps import counsel_of
from dsh_installcheck.report.progress import Progress
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.system.scratch import scratch_folder

STAND_IN = "rehearsed-profile"
MOST_HOSTS = 10
UNCONFINED = N_(
    "There is no sandbox here. Your plugins' copies run without your keys, data and conversations, but they cannot be"
    " kept off the network, nor away from your files."
)
CONVERSING_PROFILES = ("web", "headless")


@dataclass(frozen=True)
class Question:
    profiles: Sequence[Profile]
    # Its host and profile are filled in for each cell.
    scenario: Scenario
    # The options --host, --from and --with, and the profiles to which the last applies.
    host: str | None
    present: str | None
    additions: Sequence[str]
    adding_to: Sequence[Profile]
    with_data: bool
    jobs: int


@dataclass(frozen=True)
class Rehearsed:
    """All the profiles on one release."""

    sealed: Sealed
    advices: list[Advice]

    @property
    def verdict(self) -> Verdict:
        return overall(advice.result.verdict for advice in self.advices)

    @property
    def worst(self) -> Advice:
        return next(advice for advice in self.advices if advice.result.verdict == self.verdict)

    @property
    def works(self) -> bool:
        return self.verdict == "pass" and counsel_of(self.advices) != "wait"


@dataclass(frozen=True)
class _Subject:
    setup: Setup
    present: HostRef | None
    # What the user must type to add each plugin of --with.
    specs: dict[str, str]


def run_rehearsal(
    provisioner: Provisioner, question: Question, out: Path | None, progress: Progress
) -> list[Rehearsed]:
    """Rehearse each release that the question names, newest first, until one works as it is."""
    if provide_sandbox(provisioner, question.scenario) is None:
        progress.say(_(UNCONFINED))
    expander, done = HostExpander(provisioner), list[Rehearsed]()
    hosts = _hosts(expander, question.host)
    with ExitStack() as stack:
        subjects = [
            _subject(provisioner, expander, question, profile, stack.enter_context(scratch_folder()))
            for profile in question.profiles
        ]
        for host in hosts:
            tasks = [
                _task(provisioner, question, progress, one, host, number) for number, one in enumerate(subjects, 1)
            ]
            sealed = execute_prepared(tasks, f"rehearsal_on_{tasks[0].record.id.partition('_on_')[2]}", out, progress)
            advices = [_advice(sealed, *pair, host) for pair in zip(sealed.results, subjects, strict=True)]
            done.append(Rehearsed(sealed, advices))
            if done[-1].works:
                break
    return done


def _hosts(expander: HostExpander, spec: str | None) -> Sequence[HostRef | None]:
    """List the releases to try. None stands for each profile's present dsh."""
    if spec is None:
        return [None]
    if parse_host(spec).form != "range":
        return [expander.one(spec)]
    return expander.hosts([spec], None)[::-1][:MOST_HOSTS] or [expander.one(spec)]


def _subject(
    provisioner: Provisioner, expander: HostExpander, question: Question, profile: Profile, folder: Path
) -> _Subject:
    named = question.present or present_host(profile)
    if not (named or question.host):
        raise InputError(f"The dsh that uses the profile {profile.name} was not found; name its release with --host.")
    present, scenario = expander.one(named) if named else None, question.scenario
    (tarballs := folder / "tarballs").mkdir()
    additions, specs, unpinned = list[PackedPlugin](), {}, {}
    for spec in question.additions if profile in question.adding_to else ():
        try:
            ref, _manifest = pin_plugin(provisioner, spec)
            if ref.kind in FETCHED_KINDS:
                refuse_without_sandbox(provisioner, scenario, ref.name)
            additions.append(fetch_plugin(provisioner, ref, tarballs, scenario))
        except UnavailableError as error:
            raise (InputError(error.message) if error.check == "plugin.absent" else error) from None
        name = additions[-1].record.name
        specs[name] = f"git+{ref.source}" if ref.kind == "git" else ref.source
        if not (GitSource.parse(spec).ref if ref.kind == "git" else exact_version(split_spec(spec)[1])):
            unpinned[name] = spec
    setup = Setup(
        take_snapshot(profile, folder / "snapshot"),
        tarballs,
        additions,
        HostRequest(present.source, present.version) if present and not present.problem else None,
        keeps_variable=bool(os.environ.get("DSH_HOME", "").strip()) or profile.home != active_home(),
        unpinned=unpinned,
        copies_data=question.with_data,
    )
    setup.read()
    return _Subject(setup, present, specs)


def _task(
    provisioner: Provisioner,
    question: Question,
    progress: Progress,
    subject: _Subject,
    host: HostRef | None,
    number: int,
) -> Task:
    """Build one profile's task. A cell needs a plugin, so an empty package stands for the profile."""
    setup, host = subject.setup, host or subject.present
    assert host
    scenario = structs.replace(question.scenario, hosts=[host.spec], profile=setup.snapshot.profile.like)
    manifest = {"name": f"{STAND_IN}-{number}" if number > 1 else STAND_IN, "version": "0.0.0"}
    write_package(stand_in := setup.tarballs / "profile.tgz", {"package.json": json.dumps(manifest)})
    plan = build_plan(provisioner, scenario, {os.fspath(stand_in): ()}, fleet=False)
    plugin = fetch_plugin(provisioner, plan.cells[0].plugin, setup.tarballs, scenario)
    task = TaskMaker(provisioner, plan).task(plan.cells[0], [Fetched(plugin, None, {})], setup.tarballs)
    record = structs.replace(task.record, procedure="rehearsal", inputs=None)
    procedure = Observer({sequence.PROCEDURE: partial(rehearse, setup, progress)})
    return replace(task, record=record, procedure=procedure, spare_cores=question.jobs - 1)


def _advice(sealed: Sealed, result: Result, subject: _Subject, host: HostRef | None) -> Advice:
    """Build the advice from the sealed record, read in the same way as an audit reads it."""
    evidence = Evidence(sealed.folder)
    cell = evidence.cell(result.id)
    attempt = Attempt(evidence, cell, cell.attempts[0]) if cell.attempts and not cell.problems else None
    conclusion = conclude(attempt) if attempt else None
    is_installed = host in (None, subject.present) or bool(
        conclusion and conclusion.record.present == cell.host.version
    )
    through_npx = uses_npx() and (
        kind_of(cell.host.source).words_to_run(cell.host) or (is_installed and kind_of("npm").words_to_run(cell.host))
    )
    return Advice(
        result,
        cell.host,
        conclusion,
        # The next release's rehearsal numbers its items from the same start.
        replace(subject.setup, specs=dict(subject.setup.specs), dropped_sections=dict(subject.setup.dropped_sections)),
        _host_faults(attempt, subject.setup) if attempt and conclusion else HostFaults(),
        subject.specs,
        through_npx or ["dsh"],
        is_installed,
        sealed.folder.resolve().with_name(sealed.folder.name + layout.ADVICE),
    )


def _host_faults(attempt: Attempt, setup: Setup) -> HostFaults:
    patched = {one.target for item in setup.items for one in item.overrides if "disabled" in one.keys}
    return HostFaults(
        [repair.id for repair in attempt.repairs if repair.id not in patched],
        lacks_page=attempt.serves_page and bool(lacking_packages(attempt)),
        holds_no_conversation=attempt.cell.profile in CONVERSING_PROFILES and not attempt.holds_sessions,
    )
