"""The `open` command: run dsh with the plugin and a sample conversation, for the author's own browser."""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from dsh_installcheck.commands.selection import chosen_plugins, chosen_scenario
from dsh_installcheck.commands.serve import with_plugin
from dsh_installcheck.errors import EXIT_BY_VERDICT, InputError, InstallcheckError
from dsh_installcheck.provision.plugins.fetch import PackedPlugin
from dsh_installcheck.provision.plugins.spec import plugin_kind
from dsh_installcheck.report.wording import one_line
from dsh_installcheck.run.live import live_hosts
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.testing.client import HostError, LiveHost
from dsh_installcheck.watching.saves import Saves

LOOK_SECONDS = 0.2


def main(arguments: argparse.Namespace) -> int:
    """Run until the user interrupts it. Without --watch, it also ends if the host does."""
    scenario = chosen_scenario(arguments)
    (spec,) = chosen_plugins(arguments, scenario)
    if arguments.watch and plugin_kind(spec) != "folder":
        raise InputError("--watch needs the folder of one plugin.")
    saves = Saves([Path(spec).expanduser().resolve()], []) if arguments.watch else None
    with_plugin(scenario, spec, partial(_open, saves))
    return EXIT_BY_VERDICT["fail"]


def _open(saves: Saves | None, runner: Runner, pack: Callable[[], PackedPlugin]) -> None:
    plugins = [runner.plugin]
    with live_hosts(runner, "host", lambda: plugins[-1]) as desk:
        host = LiveHost(desk.folder)
        is_running = _start(host)
        while saves or is_running:
            time.sleep(LOOK_SECONDS)
            if saves and saves.changed():
                _tell("A file has changed, so the plugin is installed again.")
                is_running = _start(host, lambda: plugins.append(pack()))
            elif is_running and (reason := host.why_ended()) is not None:
                _tell(reason)
                is_running = False


def _start(host: LiveHost, repack: Callable[[], None] = lambda: None) -> bool:
    try:
        repack()
        is_first = not host.session
        host.restart()
        if is_first:
            host.hold_sample_conversation()
        print(one_line(host.page()), flush=True)
    except (HostError, InstallcheckError) as error:
        _tell(str(error))
        return False
    _tell("Open that address in your browser. A scripted model answers your messages. Press Ctrl-C to stop.")
    return True


def _tell(text: str) -> None:
    print(one_line(text), file=sys.stderr, flush=True)
