"""From a user's profile to a sealed rehearsal, and the advice that follows from it."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.errors import InputError, UnavailableError
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.archive import write_package
from dsh_installcheck.hosts.host import HostRequest
from dsh_installcheck.pipeline.coordinator import execute_prepared
from dsh_installcheck.pipeline.fetch import Fetched
from dsh_installcheck.pipeline.run_folder import Sealed
from dsh_installcheck.pipeline.task import Task
from dsh_installcheck.pipeline.tasks import TaskMaker
from dsh_installcheck.plan.build import build_plan
from dsh_installcheck.plan.hosts import HostExpander
from dsh_installcheck.provision.plugins.fetch import PackedPlugin, fetch_plugin
from dsh_installcheck.provision.plugins.spec import FETCHED_KINDS, pin_plugin
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.sandbox import provide_sandbox, refuse_without_sandbox
from dsh_installcheck.rehearsal.advice import Advice
from dsh_installcheck.rehearsal.home import Profile, active_home, present_host
from dsh_installcheck.rehearsal.judge import conclude
from dsh_installcheck.rehearsal.observe import rehearse
from dsh_installcheck.rehearsal.setup import Setup
from dsh_installcheck.rehearsal.snapshot import take_snapshot
from dsh_installcheck.report.progress import Progress
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.system.scratch import scratch_folder

STAND_IN = "rehearsed-profile"
UNCONFINED = (
    "There is no sandbox here. Your plugins' copies run without your keys and conversations, but they cannot be kept"
    " off the network, nor away from your files."
)


@dataclass(frozen=True)
class Question:
    profile: Profile
    scenario: Scenario
    # The plugins of --with, and the host of --from.
    additions: Sequence[str]
    present: str | None


def run_rehearsal(
    provisioner: Provisioner, question: Question, out: Path | None, progress: Progress
) -> tuple[Sealed, Advice]:
    if provide_sandbox(provisioner, question.scenario) is None:
        progress.say(UNCONFINED)
    with scratch_folder() as folder:
        setup, specs = _setup(provisioner, question, folder)
        task = _task(provisioner, question.scenario, setup)
        sealed = execute_prepared([task], f"rehearsal_on_{task.record.id.partition('_on_')[2]}", out, progress)
    return sealed, _advice(sealed, question.profile, specs)


def _setup(provisioner: Provisioner, question: Question, folder: Path) -> tuple[Setup, dict[str, str]]:
    """Build the set-up. Also return what the user must type to add each plugin of --with."""
    expander, tarballs = HostExpander(provisioner), folder / "tarballs"
    profile, scenario = question.profile, question.scenario
    expander.one(scenario.hosts[0])
    tarballs.mkdir()
    additions, specs = list[PackedPlugin](), {}
    for spec in question.additions:
        try:
            ref, _ = pin_plugin(provisioner, spec)
            if ref.kind in FETCHED_KINDS:
                refuse_without_sandbox(provisioner, scenario, ref.name)
            additions.append(fetch_plugin(provisioner, ref, tarballs, scenario))
        except UnavailableError as error:
            raise (InputError(error.message) if error.check == "plugin.absent" else error) from None
        specs[additions[-1].record.name] = spec if ref.kind in ("git", "url") else ref.source
    named = question.present or present_host(profile.home)
    present = expander.one(named) if named else None
    setup = Setup(
        take_snapshot(profile, folder / "snapshot"),
        tarballs,
        additions,
        HostRequest(present.source, present.version) if present and not present.problem else None,
        keeps_variable=bool(os.environ.get("DSH_HOME", "").strip()) or profile.home != active_home(),
    )
    setup.read()
    return setup, specs


def _task(provisioner: Provisioner, scenario: Scenario, setup: Setup) -> Task:
    """Build the rehearsal's task. A cell needs a plugin, so an empty package stands for the profile."""
    write_package(
        stand_in := setup.tarballs / "profile.tgz", {"package.json": json.dumps({"name": STAND_IN, "version": "0.0.0"})}
    )
    plan = build_plan(provisioner, scenario, [os.fspath(stand_in)], fleet=False)
    plugin = fetch_plugin(provisioner, plan.cells[0].plugin, setup.tarballs, scenario)
    task = TaskMaker(provisioner, plan).task(plan.cells[0], [Fetched(plugin, None, {})], setup.tarballs)
    record = structs.replace(task.record, procedure="rehearsal", inputs=None)
    return replace(task, record=record, procedure=Observer({sequence.PROCEDURE: partial(rehearse, setup)}))


def _advice(sealed: Sealed, profile: Profile, specs: dict[str, str]) -> Advice:
    """Build the advice from the sealed record, read in the same way as an audit reads it."""
    evidence, (result,) = Evidence(sealed.folder), sealed.results
    cell = evidence.cell(result.id)
    conclusion = conclude(Attempt(evidence, cell, cell.attempts[0])) if cell.attempts and not cell.problems else None
    return Advice(result, conclusion, profile.home, profile.name, profile.home == active_home(), specs)
