"""The `rehearse` command: try an upgrade of dsh on a copy of the user's profile."""

import argparse
from functools import partial

from msgspec import structs

from dsh_installcheck.commands.output import print_json
from dsh_installcheck.errors import EXIT_BY_VERDICT, InputError
from dsh_installcheck.pipeline.run_folder import DEFAULT_OUT, Sealed
from dsh_installcheck.provision.provisioner import open_provisioner
from dsh_installcheck.rehearsal.advice import Advice
from dsh_installcheck.rehearsal.home import read_profile
from dsh_installcheck.rehearsal.start import Question, run_rehearsal
from dsh_installcheck.report.progress import open_progress
from dsh_installcheck.report.wrapping import print_wrapped
from dsh_installcheck.scenario.file import validated
from dsh_installcheck.system.encoding import readable


def main(arguments: argparse.Namespace) -> int:
    profile, out = read_profile(arguments.home, arguments.profile), arguments.out or DEFAULT_OUT
    if out.resolve().is_relative_to(profile.home.resolve()):
        raise InputError(
            f"The bundle would be written into {profile.home}, which is only read; choose --out elsewhere."
        )
    settings = {
        "hosts": [arguments.host],
        "profile": profile.like,
        "timeout": arguments.timeout,
        "browser": arguments.browser,
    }
    scenario = validated(
        settings | {"name": "rehearsal", "features": False, "trust-plugins": arguments.trust_plugins},
        "The command line",
    )
    question = Question(profile, scenario, arguments.additions or (), arguments.present)
    with open_progress() as progress, open_provisioner(scenario) as provisioner:
        provisioner.recorder.announce = partial(progress.step, "")
        sealed, advice = run_rehearsal(provisioner, question, arguments.out, progress)
    (_print_document if arguments.json else _print_text)(advice, sealed)
    return EXIT_BY_VERDICT[advice.result.verdict]


def _print_document(advice: Advice, sealed: Sealed) -> None:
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
        isolated=result.isolated,
    )


def _print_text(advice: Advice, sealed: Sealed) -> None:
    unconfined = (
        [] if advice.result.isolated else ["", "The plugins could not be kept off the network on this machine."]
    )
    evidence = ["", f"The evidence, without your keys, settings or conversations: {sealed.archive}"]
    for line in (*advice.lines(), *unconfined, *evidence, *advice.steps()):
        if line.startswith("$"):
            print(f"  {line[1:]}")
        else:
            print_wrapped(line)
