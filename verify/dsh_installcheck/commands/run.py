"""The `run` command: check plugins on hosts, and seal the evidence."""

import argparse
import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import structs

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Result
from dsh_installcheck.commands.output import conclude
from dsh_installcheck.commands.selection import chosen_plugins, chosen_scenario, overrides
from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.digests import data_digest
from dsh_installcheck.hosts.kinds import kind_of
from dsh_installcheck.pipeline.planned import Options, run_plan
from dsh_installcheck.pipeline.run_folder import DEFAULT_OUT, Sealed
from dsh_installcheck.plan.build import build_plan
from dsh_installcheck.plan.model import Plan, read_plan
from dsh_installcheck.provision.plugins.spec import FETCHED_KINDS, plugin_kind
from dsh_installcheck.provision.provisioner import Provisioner, open_provisioner
from dsh_installcheck.provision.toolchain.sandbox import provide_sandbox, refuse_without_sandbox
from dsh_installcheck.report.console import Again
from dsh_installcheck.report.progress import Progress, open_progress
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.scenario.portable import portable
from dsh_installcheck.system.native import native

MOST_DEFAULT_JOBS = 4
# --disposable is left out, since the command may be copied from a CI log to a machine that is not thrown away.
REPEATED_OPTIONS = ("scenario", "out", "profile", "pnpm", "user-patch", "resolve", "timeout", "fail-on")


def main(arguments: argparse.Namespace) -> int:
    started = time.monotonic()
    frozen = _frozen_plan(arguments) if arguments.plan else None
    scenario = frozen.scenario if frozen else chosen_scenario(arguments)
    if arguments.disposable and arguments.scheduler:
        raise InputError("--disposable describes this machine, so it cannot be used with --scheduler.")
    opening = open_provisioner(scenario, keep=arguments.keep, disposable=arguments.disposable)
    with open_progress() as progress, opening as provisioner:
        sealed, source = check(arguments, frozen or scenario, provisioner, progress)
    return conclude(sealed, as_json=arguments.json, started=started, source=source, again=repeating(arguments))


def repeating(arguments: argparse.Namespace) -> Again | None:
    """A fleet has no one plugin to name, and a host's path is not in its result."""
    if arguments.plan or arguments.plugin_list or len(arguments.plugins) > 1:
        return None
    options = {name: getattr(arguments, name.replace("-", "_")) for name in REPEATED_OPTIONS}
    words = [*arguments.plugins, *(f"--{name}={value}" for name, value in options.items() if value)]
    words += [f"--node={version}" for version in arguments.node or ()]
    words += [f"--with={spec}" for spec in arguments.neighbours or ()]
    words += [f"--{name}" for name in ("build", "network") if getattr(arguments, name)]

    def command(result: Result, feature: str) -> str:
        is_published = kind_of(result.host.source).published
        hosts = (
            [f"{result.host.source}:{result.host.version}".removeprefix("npm:")] if is_published else arguments.hosts
        )
        choices = [*(f"--host={host}" for host in hosts or ()), f"--only={feature}"]
        return native.command_line(["dsh-installcheck", "run", *words, *choices], {})

    return command


def check(
    arguments: argparse.Namespace, asked: Plan | Scenario, provisioner: Provisioner, progress: Progress
) -> tuple[Sealed, Path | None]:
    """Run the check. Return its evidence, and the plugin's folder if one was checked."""
    frozen, scenario = (asked, asked.scenario) if isinstance(asked, Plan) else (None, asked)
    specs = {cell.plugin.source: () for cell in frozen.cells} if frozen else chosen_plugins(arguments, scenario)
    fleet = len(specs) > 1 or arguments.plugin_list is not None
    provisioner.recorder.announce = partial(progress.step, "")
    if scenario.depth != "scan" and not arguments.scheduler and _any_fetched(frozen, specs, scenario):
        refuse_without_sandbox(provisioner, scenario, "a plugin from a registry, git or a URL")
    if scenario.only and not provisioner.disposable and provide_sandbox(provisioner, scenario) is None:
        raise InputError("--only makes up input, which this tool does only in a sandbox, or with --disposable.")
    plan = frozen or build_plan(provisioner, scenario, specs, fleet=fleet)
    if arguments.scheduler:
        _refuse_local_needs(plan, keep=arguments.keep)
    options = Options(
        out=arguments.out or DEFAULT_OUT,
        jobs=arguments.jobs or min(os.cpu_count() or 1, MOST_DEFAULT_JOBS),
        scheduler=arguments.scheduler,
        shard=arguments.shard,
        since=arguments.since or (),
        keep=arguments.keep,
        fleet=fleet,
        request="" if frozen else _request(arguments, scenario),
    )
    sealed, first = run_plan(provisioner, plan, options, progress), plan.cells[0].plugin
    if arguments.pack_destination:
        _copy_tarballs(sealed, arguments.pack_destination)
    return sealed, Path(first.source) if first.kind == "folder" and not fleet else None


def _copy_tarballs(sealed: Sealed, folder: Path) -> None:
    """Copy the checked tarballs into the folder, under the names that npm gives them."""
    folder.mkdir(parents=True, exist_ok=True)
    for plugin in (result.plugin for result in sealed.results if result.plugin.sha256):
        name = f"{plugin.name.lstrip('@').replace('/', '-')}-{plugin.version}.tgz"
        shutil.copyfile(sealed.folder / layout.tarball_path(plugin.sha256), folder / name)


def _frozen_plan(arguments: argparse.Namespace) -> Plan:
    if (
        arguments.plugins
        or arguments.plugin_list
        or arguments.scenario
        or overrides(arguments).keys() - {"isolate", "trust-plugins", "no-cache"}
    ):
        raise InputError("A frozen plan fixes the plugins, hosts and checks; give those to `plan --freeze` instead.")
    plan = read_plan(arguments.plan)
    switched_on = {name: True for name in ("isolate", "trust_plugins", "no_cache") if getattr(arguments, name)}
    return structs.replace(plan, scenario=structs.replace(plan.scenario, **switched_on))


def _request(arguments: argparse.Namespace, scenario: Scenario) -> str:
    """Digest the command line, so that the same command continues a killed run.

    Plugin versions and the lines of a plugin list are left out, since a catalogue changes all the time.
    """
    plugins = (arguments.plugins, arguments.plugin_list, scenario.plugin)
    return data_digest(ascii(plugins), ascii(scenario.hosts), scenario.node, portable(scenario), arguments.disposable)


def _any_fetched(frozen: Plan | None, specs: Iterable[str], scenario: Scenario) -> bool:
    if frozen:
        refs = (*(cell.plugin for cell in frozen.cells), *frozen.companions)
        return any(ref.kind in FETCHED_KINDS for ref in refs)
    for spec in filter(None, (*specs, *scenario.neighbours, scenario.upgrade_from, scenario.session.resume_with)):
        with suppress(InputError):
            if plugin_kind(spec) in FETCHED_KINDS:
                return True
    return False


def _refuse_local_needs(plan: Plan, *, keep: bool) -> None:
    hosts = [*(cell.host for cell in plan.cells), *plan.resume_hosts]
    if keep or plan.scenario.suite or plan.scenario.files or not all(host.kind.published for host in hosts):
        raise InputError(
            "Dask workers do not share this disk, so --keep, path: hosts, [probe],"
            " start-from and [[suite]] cannot be used."
        )
