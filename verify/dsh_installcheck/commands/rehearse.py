"""The `rehearse` command: try a release of dsh on a copy of the user's profiles."""

import argparse
import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from msgspec import structs

from dsh_installcheck.commands.output import print_json
from dsh_installcheck.errors import EXIT_BY_VERDICT, InputError
from dsh_installcheck.language import _, language_of_locale, speaking
from dsh_installcheck.pipeline.run_folder import DEFAULT_OUT
from dsh_installcheck.provision.provisioner import open_provisioner
from dsh_installcheck.rehearsal.advice import Advice
from dsh_installcheck.rehearsal.answer import answer, details, headline
from dsh_installcheck.rehearsal.corrections import corrections, write_for_user
from dsh_installcheck.rehearsal.home import read_profiles
from dsh_installcheck.rehearsal.start import Question, Rehearsed, run_rehearsal
from dsh_installcheck.rehearsal.steps import counsel_of, edits, remedy_for, steps_for
from dsh_installcheck.report.progress import open_progress
from dsh_installcheck.report.wrapping import print_wrapped
from dsh_installcheck.scenario.file import validated
from dsh_installcheck.system.encoding import readable

DETAILS = "details.txt"
MOST_DEFAULT_JOBS = 2


def main(arguments: argparse.Namespace) -> int:
    question = _question(arguments)
    with (
        speaking(language_of_locale()),
        open_progress() as progress,
        open_provisioner(question.scenario) as provisioner,
    ):
        provisioner.recorder.announce = partial(progress.step, "")
        releases = run_rehearsal(provisioner, question, arguments.out, progress)
    # The answer is about the release that works, or else about the newest.
    chosen = releases[-1] if releases[-1].works else releases[0]
    _write_files(chosen)
    if arguments.json:
        _print_document(chosen, releases)
    else:
        with speaking(language_of_locale()):
            for line in _lines(chosen, releases):
                print(f"     {line[1:]}") if line.startswith("$") else print_wrapped(line)
    return EXIT_BY_VERDICT[chosen.verdict]


def _question(arguments: argparse.Namespace) -> Question:
    names, additions = arguments.profiles or (), arguments.additions or ()
    profiles = read_profiles(arguments.home, names, adding=bool(additions))
    for home in (profile.home for profile in profiles):
        if (arguments.out or DEFAULT_OUT).resolve().is_relative_to(home.resolve()):
            raise InputError(f"The bundle would be written into {home}, which is only read; choose --out elsewhere.")
    settings = {
        "name": "rehearsal",
        "timeout": arguments.timeout,
        "browser": arguments.browser,
        "features": arguments.features,
        "trust-plugins": arguments.trust_plugins,
    }
    scenario, adding_to = validated(settings, "The command line"), profiles if names else profiles[:1]
    jobs = arguments.jobs or min(os.cpu_count() or 1, MOST_DEFAULT_JOBS)
    return Question(profiles, scenario, arguments.host, arguments.present, additions, adding_to, arguments.data, jobs)


def _write_files(chosen: Rehearsed) -> None:
    files = {one.copy: one.text for one in corrections(chosen.advices)}
    report = "".join(f"{line}\n" for advice in chosen.advices for line in details(advice))
    write_for_user(chosen.worst.folder, {chosen.worst.folder / DETAILS: report, **files})


def _lines(chosen: Rehearsed, releases: Sequence[Rehearsed]) -> Iterator[str]:
    """A line that starts with `$` is a command, which must not be wrapped."""
    if len(releases) > 1:
        if chosen.works:
            yield _("The newest release that works as it is, is dsh {version}.", version=chosen.worst.host.version)
        else:
            yield _("None of these {count} releases was shown to work as it is.", count=len(releases))
        yield from (f"* {headline(release.worst)}" for release in releases)
        yield ""
    for advice in chosen.advices:
        yield from (*answer(advice), "")
    if not chosen.worst.result.isolated:
        yield from (_("The plugins could not be kept off the network on this machine."), "")
    if steps := steps_for(chosen.advices):
        yield _("What to do. Nothing has been changed so far.")
        for number, step in enumerate(steps, 1):
            yield from (f"  {number}. {step.text}", *(f"${command}" for command in step.commands))
        yield ""
    if any(advice.result.findings for advice in chosen.advices):
        yield _("Details for a bug report: {file}", file=chosen.worst.folder / DETAILS)
    yield _("The evidence, without your keys, settings or conversations: {bundle}", bundle=chosen.sealed.archive)


def _print_document(chosen: Rehearsed, releases: Sequence[Rehearsed]) -> None:
    print_json(
        **_fields(chosen.worst) | {"advice": counsel_of(chosen.advices)},
        bundle=readable(chosen.sealed.archive.as_posix()),
        profiles=list(map(_fields, chosen.advices)),
        steps=[readable(line) for step in steps_for(chosen.advices) for line in (step.text, *step.commands)],
        releases=[
            {"host": one.worst.result.host, "verdict": one.verdict, "bundle": readable(one.sealed.archive.as_posix())}
            for one in releases
        ],
    )


def _fields(advice: Advice) -> dict[str, Any]:
    conclusion, result, history = advice.conclusion, advice.result, advice.history
    record = conclusion and conclusion.record
    asked = (
        [item for item in record.items if item.key in record.asked or item.name in advice.additions] if record else []
    )
    return {
        "verdict": result.verdict,
        "advice": advice.counsel,
        "profile": advice.profile.name,
        "app": advice.profile.app or None,
        "host": result.host,
        "plugins": [
            {"name": item.name, "version": item.version, "verdict": conclusion.verdict_of(item), "source": item.source}
            for item in asked
            if conclusion and item.kind == "plugin" and item.key not in advice.setup.specs
        ],
        "culprits": [
            {
                "plugins": [item.name for item in culprit.members if item.kind not in ("entry", "data")],
                "patch": [item.name for item in culprit.members if item.kind == "entry"],
                "data": [readable(advice.setup.stores[item.key]) for item in culprit.members if item.kind == "data"],
                "findings": [
                    structs.replace(one, remedy=readable(remedy_for(advice, culprit))) for one in culprit.findings
                ],
                "fixed_by": culprit.fix and {"name": culprit.fix.name, "version": culprit.fix.version},
            }
            for culprit in advice.culprits
        ],
        "conversations": {"tried": history.tried, "opened": history.opened},
        "lost_conversations": [
            {
                "id": advice.setup.sample.conversations[loss.number].id,
                "cause": loss.cause,
                "plugins": loss.stored.writers,
            }
            for loss in history.losses
        ],
        "can_go_back": history.way_back and history.way_back.is_open,
        "rest_works": bool(conclusion and not conclusion.doubts),
        "commands": list(map(readable, advice.commands())),
        "edits": [readable(" ".join([step.text, *step.commands])) for step in edits([advice])],
        "switches": advice.switches(),
        "findings": result.findings,
        "isolated": result.isolated,
    }
