"""Live hosts: the exact release with the plugin and the scripted model, which a test or `open` drives.

A client and a host may be in two sandboxes, so they talk through files. Only the client writes `asks`. Only the host
and this module write `answers`. A host has an ID that the client chooses, and each start of it is a NAME, ID.NUMBER.

    asks/NAME.start       start it: in a new home if the number is 1, or else in the same one
    asks/NAME.1, .2, ...  [operation, arguments...] for probe/live.mjs, which writes the answer of the same name
    asks/NAME.stop        stop it; `answers/NAME.ended` then says how it ended
    asks/ID.close         remove its home
"""

import os
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from msgspec import structs

from dsh_installcheck.bundle import layout
from dsh_installcheck.facts.conversation import FALLBACK_PROFILE
from dsh_installcheck.facts.lacking import lacking_packages
from dsh_installcheck.formats.messages import gist
from dsh_installcheck.provision.plugins.fetch import PackedPlugin
from dsh_installcheck.run.boot import PROBE, start_host
from dsh_installcheck.run.install import add_plugin, prepare
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.run.workspace import Workspace
from dsh_installcheck.system.process import Command
from dsh_installcheck.system.scratch import scratch_folder
from dsh_installcheck.system.signals import follow_main_thread

LIVE_PART = PROBE.with_name("live.mjs")
FIRST_START = re.compile(r"([0-9a-f]{8})\.1\.start")
CLOSING = "closing"
LOOK_SECONDS, STOP_SECONDS, LIFE_SECONDS = 0.02, 8.0, 30 * 86400.0
MOST_HOSTS = 64


class _DoesNotStopError(Exception):
    pass


@dataclass(frozen=True)
class Desk:
    folder: Path

    @property
    def asks(self) -> Path:
        return self.folder / "asks"

    @property
    def answers(self) -> Path:
        return self.folder / "answers"

    def wanted_hosts(self) -> set[str]:
        return {found[1] for file in self.asks.glob("*.1.start") if (found := FIRST_START.fullmatch(file.name))}

    def is_asked(self, *names: str) -> bool:
        """Whether one of these files is there, or all hosts must end."""
        return any(os.path.lexists(self.asks / name) for name in (CLOSING, *names))

    def tell_of_end(self, name: str, reason: str) -> None:
        """A plugin may have left a link in the way."""
        with suppress(OSError):
            with (draft := self.answers / f"{name}.ending").open("xb") as stream:
                stream.write(reason.encode(errors="replace"))
            draft.replace(self.answers / f"{name}.ended")


@contextmanager
def live_hosts(runner: Runner, prefix: str, newest: Callable[[], PackedPlugin] | None = None) -> Iterator[Desk]:
    """Start each host that a client asks for, until the block ends. Their logs join the record under `prefix`.

    `newest` gives the plugin for each start, if it can change.
    """
    outer = runner if runner.attempt.conversing is runner.attempt else runner.in_profile(FALLBACK_PROFILE)
    scenario = structs.replace(outer.scenario, use=True, terminal=False)
    outer = replace(outer, testbed=replace(outer.testbed, scenario=scenario, keep=False, skips_waits=True))
    hosts: dict[str, tuple[Runner, Future[None]]] = {}
    with scratch_folder() as folder, ThreadPoolExecutor(MOST_HOSTS + 1) as threads:
        for place in ((desk := Desk(folder)).asks, desk.answers):
            place.mkdir()

        def take_orders() -> None:
            while not desk.is_asked():
                for id in desk.wanted_hosts() - hosts.keys():
                    branch, name = outer.branch(), f"{prefix}-{len(hosts) + 1}"
                    hosts[id] = branch, threads.submit(_keep, branch, name, desk, id, newest or (lambda: runner.plugin))
                time.sleep(LOOK_SECONDS)

        taking = threads.submit(take_orders)
        try:
            yield desk
        finally:
            with suppress(FileExistsError):
                (desk.asks / CLOSING).mkdir()
        taking.result()
        for branch, keeping in hosts.values():
            keeping.result()
            runner.merge(branch)


def _keep(runner: Runner, workspace_name: str, desk: Desk, id: str, newest: Callable[[], PackedPlugin]) -> None:
    """Start one host again and again in one home, as its client asks."""
    with runner.new_workspace(workspace_name) as inner:
        workspace, installed = inner.workspace, None
        is_prepared = prepare(workspace, [newest()])
        for name in (f"{id}.{number}" for number in count(1)):
            while not desk.is_asked(f"{name}.start", f"{id}.close"):
                follow_main_thread()
                time.sleep(LOOK_SECONDS)
            if desk.is_asked(f"{id}.close"):
                return
            reason = "This tool could not run the host."
            try:
                if (plugin := newest()) is installed or (is_prepared and add_plugin(workspace, layout.ADD, plugin)):
                    installed = plugin
                    reason = _run(inner, desk, name)
                else:
                    reason = f"The plugin could not be added: {gist(_last_log(workspace))}"
            finally:
                desk.tell_of_end(name, reason)


def _last_log(workspace: Workspace) -> str:
    return workspace.journal.log(workspace.journal.steps[-1].name)


def _run(runner: Runner, desk: Desk, name: str) -> str:
    """Run the host until it ends, and say how it did."""
    workspace, wanted_until = runner.workspace, time.monotonic()

    def end_if_overdue() -> None:
        nonlocal wanted_until
        if not desk.is_asked(f"{name}.stop"):
            wanted_until = time.monotonic()
        elif time.monotonic() - wanted_until > STOP_SECONDS:
            raise _DoesNotStopError

    def wrap(command: Command) -> Command:
        sandbox = workspace.sandbox(readable=[desk.asks], writable=[desk.answers])
        return replace(command, timeout=LIFE_SECONDS, overtime=None, meanwhile=end_if_overdue, sandbox=sandbox)

    is_apart = bool(workspace.testbed.sandbox) and not runner.scenario.network
    orders = {"name": name, "asks": os.fspath(desk.asks), "answers": os.fspath(desk.answers), "isApart": is_apart}
    orders["profile"] = workspace.testbed.profile
    launch, supplied = runner.launch_with_plugin, lacking_packages(runner.attempt)
    try:
        outcome = start_host(workspace, layout.BOOT, launch, {LIVE_PART: orders}, supplied=supplied, wrap=wrap)
    except _DoesNotStopError:
        return "dsh did not stop, and was ended."
    return f"dsh exited {outcome.exit}: {runner.attempt.explain(workspace.journal, layout.BOOT)}"
