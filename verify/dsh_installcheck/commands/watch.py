"""`run --watch`. Each check has a process of its own, which is started ahead, and ended if a save outdates it."""

import argparse
import multiprocessing
import signal
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from dsh_installcheck.api.scanner_process import SCANNER
from dsh_installcheck.bundle.sealing import checksum_path
from dsh_installcheck.commands.output import conclude
from dsh_installcheck.commands.run import check, repeating
from dsh_installcheck.commands.selection import chosen_plugins, chosen_scenario
from dsh_installcheck.commands.streams import standard_streams
from dsh_installcheck.errors import InputError, InstallcheckError
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.judge.stages import topic_judges
from dsh_installcheck.pipeline.run_folder import DEFAULT_OUT, Sealed
from dsh_installcheck.provision.network.access import user_network
from dsh_installcheck.provision.plugins.spec import plugin_kind
from dsh_installcheck.provision.provisioner import open_provisioner
from dsh_installcheck.provision.toolchain.managers import package_manager
from dsh_installcheck.provision.toolchain.tools import provide_tools
from dsh_installcheck.report.progress import open_progress
from dsh_installcheck.report.wording import one_line
from dsh_installcheck.report.wrapping import print_wrapped
from dsh_installcheck.run.observer import observers
from dsh_installcheck.system.holds import remove_tree
from dsh_installcheck.system.parallel import follow_parent
from dsh_installcheck.system.signals import uninterrupted, unwind_on_signals
from dsh_installcheck.watching.news import News
from dsh_installcheck.watching.saves import Saves

# The next process is started this long after a check has begun, when it no longer delays the first errors.
STANDBY_SECONDS = 1.5
NOT_WITH_WATCH = {
    "json": "--json",
    "plan": "--plan",
    "plugin_list": "--plugins",
    "scheduler": "--scheduler",
    "shard": "--shard",
    "keep": "--keep",
}


class _Check:
    """A process that gets ready, and then waits to be told to check the plugin once."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(arguments, far_end))
        self._process.start()
        far_end.close()
        self.began = 0.0

    def begin(self) -> None:
        self.began = time.monotonic()
        with suppress(OSError):
            self.pipe.send(None)

    def end(self) -> Sealed | None:
        """End the process, which cleans up first. Return the evidence if it was sealed in the meantime."""
        with uninterrupted():
            self._process.terminate()
            self._process.join()
            last = None
            with self.pipe, suppress(EOFError, OSError):
                while self.pipe.poll():
                    last = self.pipe.recv()
            self._process.close()
        return last if isinstance(last, Sealed) else None


class _Watch:
    def __init__(self, arguments: argparse.Namespace, folder: Path, files: Collection[Path]) -> None:
        self._arguments, self._folder = arguments, folder
        outputs = (arguments.out or DEFAULT_OUT, arguments.pack_destination)
        self._saves = Saves([package_manager(folder).root, *files], [path.resolve() for path in outputs if path])
        self._news, self._last = News(), list[Sealed]()
        self._running: _Check | None = None
        self._standby: _Check | None = None

    def run(self) -> NoReturn:
        try:
            self._begin()
            while True:
                self._turn()
        finally:
            self._stop_check()
            self._stop_standby()

    def _turn(self) -> None:
        running = self._running
        if running and running.pipe.poll(self._saves.pause()):
            self._receive(running)
        elif not running:
            time.sleep(self._saves.pause())
        if changed := self._saves.changed():
            self._check_again(changed)
        elif not self._standby and (not running or time.monotonic() - running.began > STANDBY_SECONDS):
            self._standby = _Check(self._arguments)

    def _receive(self, running: _Check) -> None:
        try:
            message = running.pipe.recv()
        except (EOFError, OSError):
            message = None
        if isinstance(message, Sealed):
            self._keep_only(message)
            lines = list(self._news.of(message.results))
            for line in ["", *lines] if lines else ():
                print_wrapped(line)
        else:
            self._stop_check()
            print(f"\nWatching {self._folder} for changes. Press Ctrl-C to stop.", flush=True)

    def _check_again(self, changed: Collection[Path]) -> None:
        names = one_line(listed(sorted(path.name for path in changed), 3))
        print(
            f"\nChanged: {names}.{' The last check is out of date, and ends here.' * bool(self._running)}", flush=True
        )
        self._stop_check()
        # The waiting process has read the scenario already.
        if self._arguments.scenario and self._arguments.scenario.resolve() in changed:
            self._stop_standby()
        self._begin()

    def _begin(self) -> None:
        self._running, self._standby = self._standby or _Check(self._arguments), None
        self._running.begin()

    def _stop_check(self) -> None:
        running, self._running = self._running, None
        if running and (sealed := running.end()):
            self._keep_only(sealed)

    def _stop_standby(self) -> None:
        standby, self._standby = self._standby, None
        if standby:
            standby.end()

    def _keep_only(self, sealed: Sealed) -> None:
        for old in self._last:
            remove_tree(old.folder)
            for file in (old.archive, checksum_path(old.archive)):
                file.unlink(missing_ok=True)
        self._last = [sealed]


def main(arguments: argparse.Namespace) -> NoReturn:
    if other := next((option for name, option in NOT_WITH_WATCH.items() if getattr(arguments, name)), None):
        raise InputError(f"--watch cannot be used with {other}.")
    scenario = chosen_scenario(arguments)
    spec, *others = chosen_plugins(arguments, scenario)
    if others or plugin_kind(spec) != "folder":
        raise InputError("--watch needs the folder of one plugin.")
    files = [Path(path).resolve() for path in (arguments.scenario, scenario.user_patch, *scenario.files) if path]
    _Watch(arguments, Path(spec).expanduser().resolve(), files).run()


def _serve(arguments: argparse.Namespace, pipe: Any) -> None:
    follow_parent()
    unwind_on_signals()
    with standard_streams(), suppress(KeyboardInterrupt, EOFError, BrokenPipeError):
        try:
            _check_when_told(arguments, pipe)
        except InstallcheckError as error:
            print(f"dsh-installcheck: {one_line(str(error))}", file=sys.stderr)
        finally:
            # The process is ending by itself, and must still get to end its helpers.
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.SIG_IGN)


def _check_when_told(arguments: argparse.Namespace, pipe: Any) -> None:
    scenario = chosen_scenario(arguments)
    with open_provisioner(scenario, disposable=arguments.disposable) as provisioner:
        # All this is the same for every save. If it fails, the check itself says why.
        with suppress(InstallcheckError):
            observers()
            topic_judges()
            user_network(provisioner)
            SCANNER.start(provide_tools(provisioner).node.path)
        pipe.recv()
        started = time.monotonic()
        with open_progress() as progress:
            sealed, source = check(arguments, scenario, provisioner, progress)
        with uninterrupted():
            conclude(sealed, as_json=False, started=started, source=source, again=repeating(arguments))
            sys.stdout.flush()
            pipe.send(sealed)
