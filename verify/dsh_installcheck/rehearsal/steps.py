"""What the user must do, in order. No step is an upgrade that would lose something."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dsh_installcheck.hosts.kinds import kind_of
from dsh_installcheck.language import _, sentences
from dsh_installcheck.rehearsal.advice import COUNSELS, Advice, Counsel
from dsh_installcheck.rehearsal.corrections import Correction, corrections
from dsh_installcheck.rehearsal.home import DEEPSEEK_APP
from dsh_installcheck.rehearsal.judge import Culprit
from dsh_installcheck.report.retelling import retold
from dsh_installcheck.report.wording import named
from dsh_installcheck.system.native import native


@dataclass(frozen=True)
class Step:
    text: str
    commands: list[str] = field(default_factory=list)


def counsel_of(advices: Sequence[Advice]) -> Counsel:
    return min((advice.counsel for advice in advices), key=COUNSELS.index)


def steps_for(advices: Sequence[Advice]) -> list[Step]:
    """List the steps for all the profiles together, since they share one dsh."""
    counsel, version = counsel_of(advices), advices[0].host.version
    if counsel == "wait":
        return [
            Step(_("Stay on your present dsh.")),
            Step(_("Run this check again when there is a newer release than {version}.", version=version)),
        ]
    upgrading = [] if counsel == "unknown" else [one for one in advices if not one.is_installed]
    steps = [step for advice in upgrading for step in _backup(advice)]
    steps += [step for advice in upgrading for step in _getting_the_host(advice)]
    steps += edits(advices)
    if commands := [command for advice in advices for command in advice.commands()]:
        steps.append(Step(_("Remove, update or add these plugins:"), commands))
    return list({step.text: step for step in steps}.values())


def edits(advices: Sequence[Advice]) -> list[Step]:
    """List what dsh has no command for."""
    steps = list(map(_replacing, corrections(advices)))
    for advice in advices:
        files = map(advice.place_of, advice.taken_out("data"))
        steps += [Step(_("Move {file} out of your dsh folder, and keep it.", file=file)) for file in files]
        if advice.profile.app:
            steps += [Step(_removal_in_app(advice, name)) for name in advice.unwanted()]
            steps += [Step(_addition_in_app(advice, spec)) for spec in (*advice.updates(), *advice.wanted())]
    return steps


def remedy_for(advice: Advice, culprit: Culprit) -> str:
    first, is_app = culprit.removed[0], bool(advice.profile.app)
    if culprit.fix:
        spec = advice.setup.specs[culprit.fix.key]
        return _addition_in_app(advice, spec) if is_app else f"Update it: {advice.command('add', spec)}"
    if first.added:
        return f"Do not add {first.name}."
    if first.kind in ("entry", "bundle", "data"):
        return f"Take out {named(item.title for item in culprit.removed)}, as `edits` says."
    return _removal_in_app(advice, first.name) if is_app else f"Remove it: {advice.command('remove', first.name)}"


def _backup(advice: Advice) -> Iterator[Step]:
    home = advice.profile.home
    copy = home.with_name(f"{home.name}-before-{advice.host.version}")
    command = native.command_line(["cp", "-R", os.fspath(home), os.fspath(copy)], {})
    yield Step(_("Quit dsh, and keep a copy of the folder {home}:", home=home), [command])


def _getting_the_host(advice: Advice) -> Iterator[Step]:
    version, kind = advice.host.version, kind_of(advice.host.source)
    if advice.profile.app:
        yield Step(_("Update {app} to a version that has dsh {version}.", app=advice.profile.app, version=version))
    elif advice.program != ["dsh"]:
        yield Step(_("From now on, start dsh as: {command}", command=native.command_line(advice.program, {})))
    else:
        if kind.needs_home_variable:
            yield Step(_("This build of dsh needs the variable DSH_HOME. Set it to {home}.", home=advice.profile.home))
        commands = [native.command_line(words, {})] if (words := kind.install_words(advice.host)) else []
        yield Step(_("Get the new dsh. Afterwards, `dsh --version` must print {version}.", version=version), commands)


def _replacing(correction: Correction) -> Step:
    without, repairs = named(retold(item.title) for item in correction.without), named(correction.repairs)
    text = [
        _("Replace {file} with its corrected copy.", file=correction.file),
        _("The copy leaves out {names}.", names=without) if without else "",
        _("The copy switches off {names}.", names=repairs) if repairs else "",
    ]
    return Step(sentences(text), [native.command_line(["cp", *map(os.fspath, (correction.copy, correction.file))], {})])


def _removal_in_app(advice: Advice, name: str) -> str:
    return _(
        "Remove {name} in {app}. If the app does not start, delete that name from the bundles in {file}.",
        name=name,
        app=advice.profile.app,
        file=advice.profile.folder / "package.json",
    )


def _addition_in_app(advice: Advice, spec: str) -> str:
    if advice.profile.app == DEEPSEEK_APP:
        return _("Install {spec} on the Plugins page of {app}.", spec=spec, app=advice.profile.app)
    return _("Install {spec} in the plugin market of {app}.", spec=spec, app=advice.profile.app)
