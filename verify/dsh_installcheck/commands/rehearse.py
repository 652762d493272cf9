"""`rehearse`."""

import argparse
import json
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import structs

from dsh_installcheck.bundle.attempt import Attempt
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.checks.rehearsal.advice import Advice
from dsh_installcheck.checks.rehearsal.home import Profile, home_in_use, present_host, read_profile
from dsh_installcheck.checks.rehearsal.judge import conclude
from dsh_installcheck.checks.rehearsal.setup import Setup
from dsh_installcheck.checks.rehearsal.snapshot import take_snapshot
from dsh_installcheck.commands.output import print_json
from dsh_installcheck.commands.selection import open_provisioner
from dsh_installcheck.errors import EXIT_BY_VERDICT, InputError, UnavailableError
from dsh_installcheck.formats.archive import write_package
from dsh_installcheck.hosts.host import HostRequest
from dsh_installcheck.pipeline.fetch import Fetched
from dsh_installcheck.pipeline.run_folder import DEFAULT_OUT, Sealed, new_run_folder
from dsh_installcheck.pipeline.task import Task
from dsh_installcheck.pipeline.tasks import TaskMaker
from dsh_installcheck.pipeline.worker import perform_undisturbed
from dsh_installcheck.plan.build import build_plan
from dsh_installcheck.plan.hosts import HostExpander
from dsh_installcheck.provision.plugin import PackedPlugin, fetch_plugin
from dsh_installcheck.provision.plugin_spec import FETCHED_KINDS, pin_plugin
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.sandbox import provide_sandbox, refuse_without_sandbox
from dsh_installcheck.report.progress import open_progress
from dsh_installcheck.report.wrapping import print_wrapped
from dsh_installcheck.scenario.file import validated
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.system.encoding import readable
from dsh_installcheck.system.scratch import scratch_folder

STAND_IN = "rehearsed-profile"
UNCONFINED = (
    "There is no sandbox here. Your plugins' copies run without your keys and conversations, but they cannot be kept"
    " off the network, nor away from your files."
)


def main(arguments: argparse.Namespace) -> int:
    profile, out = read_profile(arguments.home, arguments.profile), arguments.out or DEFAULT_OUT
    if out.resolve().is_relative_to(profile.home.resolve()):
        raise InputError(
            f"The bundle would be written into {profile.home}, which is only read; choose --out elsewhere."
        )
    settings = {"hosts": [arguments.host], "profile": profile.like, "timeout": arguments.timeout}
    scenario = validated(settings | {"name": "rehearsal", "trust-plugins": arguments.trust_plugins}, "The command line")
    with open_progress() as progress, open_provisioner(scenario) as provisioner, scratch_folder() as folder:
        provisioner.recorder.announce = partial(progress.step, "")
        if provide_sandbox(provisioner, scenario) is None:
            progress.say(UNCONFINED)
        setup, specs = _setup(provisioner, arguments, profile, scenario, folder)
        task = _task(provisioner, scenario, setup)
        progress.begin(1, 0)
        done = perform_undisturbed(task, partial(progress.step, ""))
        with new_run_folder(arguments.out) as run_folder:
            run_folder.store(done, task.plugins, task.tarballs)
            sealed = run_folder.seal(
                f"rehearsal_on_{task.record.id.partition('_on_')[2]}", [task.record.id], task.run_id, 1, None
            )
    advice = _advice(sealed, profile, specs)
    if arguments.json:
        _print_document(advice, sealed, confined=done.record.isolated)
    else:
        _print_text(advice, sealed, confined=done.record.isolated)
    return EXIT_BY_VERDICT[advice.result.verdict]


def _setup(
    provisioner: Provisioner, arguments: argparse.Namespace, profile: Profile, scenario: Scenario, folder: Path
) -> tuple[Setup, dict[str, str]]:
    """Also gives what to type to add each plugin of --with."""
    expander, tarballs = HostExpander(provisioner), folder / "tarballs"
    expander.one(arguments.host)
    tarballs.mkdir()
    additions, specs = list[PackedPlugin](), {}
    for spec in arguments.additions or ():
        try:
            ref, _ = pin_plugin(provisioner, spec)
            if ref.kind in FETCHED_KINDS:
                refuse_without_sandbox(provisioner, scenario, ref.name)
            additions.append(fetch_plugin(provisioner, ref, tarballs, scenario))
        except UnavailableError as error:
            raise (InputError(error.message) if error.check == "plugin.absent" else error) from None
        specs[additions[-1].record.name] = spec if ref.kind in ("git", "url") else ref.source
    present = (spec := arguments.present or present_host(profile.home)) and expander.one(spec)
    setup = Setup(
        take_snapshot(profile, folder / "snapshot"),
        tarballs,
        additions,
        HostRequest(present.source, present.version) if present and not present.problem else None,
        keeps_variable=bool(os.environ.get("DSH_HOME", "").strip()) or profile.home != home_in_use(),
    )
    setup.read()
    return setup, specs


def _task(provisioner: Provisioner, scenario: Scenario, setup: Setup) -> Task:
    """A cell needs a plugin, and an empty package stands for the profile."""
    write_package(
        stand_in := setup.tarballs / "profile.tgz", {"package.json": json.dumps({"name": STAND_IN, "version": "0.0.0"})}
    )
    plan = build_plan(provisioner, scenario, [os.fspath(stand_in)], fleet=False)
    plugin = fetch_plugin(provisioner, plan.cells[0].plugin, setup.tarballs, scenario)
    task = TaskMaker(provisioner, plan).task(plan.cells[0], [Fetched(plugin, None, {})], setup.tarballs)
    return replace(task, record=structs.replace(task.record, rehearsal=True, inputs=None), setup=setup)


def _advice(sealed: Sealed, profile: Profile, specs: dict[str, str]) -> Advice:
    """From the sealed record, as an audit reads it."""
    evidence, (result,) = Evidence(sealed.folder), sealed.results
    cell = evidence.cell(result.id)
    conclusion = conclude(Attempt(evidence, cell, cell.attempts[0])) if cell.attempts and not cell.problems else None
    return Advice(result, conclusion, profile.home, profile.name, profile.home == home_in_use(), specs)


def _print_document(advice: Advice, sealed: Sealed, *, confined: bool) -> None:
    conclusion, result = advice.conclusion, advice.result
    record = conclusion and conclusion.record
    asked = (
        [item for item in record.items if item.key in record.asked or item.name in advice.additions] if record else []
    )
    print_json(
        verdict=result.verdict,
        bundle=readable(sealed.archive.as_posix()),
        profile=advice.profile,
        host=result.host,
        plugins=[
            {"name": item.name, "version": item.version, "verdict": conclusion.verdict_of(item), "source": item.source}
            for item in asked
            if conclusion and item.kind == "plugin"
        ],
        culprits=[
            {
                "plugins": [item.name for item in culprit.members if item.kind != "entry"],
                "patch": [item.name for item in culprit.members if item.kind == "entry"],
                "findings": [
                    structs.replace(found, remedy=readable(advice.remedy(culprit))) for found in culprit.findings
                ],
                "fixed_by": culprit.fix and {"name": culprit.fix.name, "version": culprit.fix.version},
            }
            for culprit in advice.culprits
        ],
        rest_works=bool(conclusion and not conclusion.doubts),
        commands=list(map(readable, advice.commands())),
        edits=list(map(readable, advice.edits())),
        switches=advice.switches(),
        findings=result.findings,
        isolated=confined,
    )


def _print_text(advice: Advice, sealed: Sealed, *, confined: bool) -> None:
    unconfined = [] if confined else ["", "The plugins could not be kept off the network on this machine."]
    evidence = ["", f"The evidence, without your keys, settings or conversations: {sealed.archive}"]
    for line in (*advice.lines(), *unconfined, *evidence, *advice.steps()):
        if line.startswith("$"):
            print(f"  {line[1:]}")
        else:
            print_wrapped(line)
