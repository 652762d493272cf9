"""The `serve` command: keep live hosts for the tests that started it, until its standard input ends."""

import argparse
import os
import sys
from collections.abc import Callable
from functools import partial

from dsh_installcheck.commands.selection import chosen_plugins, chosen_scenario
from dsh_installcheck.pipeline.unsealed import Work, work_with
from dsh_installcheck.provision.plugins.fetch import PackedPlugin
from dsh_installcheck.provision.plugins.spec import FETCHED_KINDS, plugin_kind
from dsh_installcheck.provision.provisioner import open_provisioner
from dsh_installcheck.provision.toolchain.sandbox import refuse_without_sandbox
from dsh_installcheck.report.progress import Progress
from dsh_installcheck.run.live import live_hosts
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.scenario.model import Scenario

HOST_VARIABLE = "DSH_INSTALLCHECK_HOST"


def main(arguments: argparse.Namespace) -> int:
    if not arguments.hosts and (host := os.environ.get(HOST_VARIABLE)):
        arguments.hosts = [host]
    scenario = chosen_scenario(arguments)
    (spec,) = chosen_plugins(arguments, scenario)
    with_plugin(scenario, spec, _serve)
    return 0


def with_plugin(scenario: Scenario, spec: str, work: Work) -> None:
    with open_provisioner(scenario) as provisioner:
        provisioner.recorder.announce = partial(Progress().step, "")
        if any(plugin_kind(one) in FETCHED_KINDS for one in (spec, *scenario.neighbours)):
            refuse_without_sandbox(provisioner, scenario, "a plugin from a registry, git or a URL")
        work_with(provisioner, scenario, spec, work)


def _serve(runner: Runner, _pack: Callable[[], PackedPlugin]) -> None:
    with live_hosts(runner, "host") as desk:
        print(desk.folder, flush=True)
        sys.stdin.read()
