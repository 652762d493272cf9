"""The processes that one command started: find them, measure them, end them."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_installcheck.system import linux
from dsh_installcheck.system.meter import Meter
from dsh_installcheck.system.native import native
from dsh_installcheck.system.scratch import is_scratch, scratch_folders_of

if TYPE_CHECKING:
    import psutil

# Processor time above this counts as work. Timers take less in several seconds, and a start on a busy machine more.
WORK_SECONDS = 0.1
TERMINATE_GRACE_SECONDS = 2.0
SAMPLE_SECONDS = 0.25

# These programs accompany a command, which does not start them, so they do not count as its leaks.
COMPANIONS = (linux.SANDBOX_PROGRAM, "conhost.exe")


@dataclass(frozen=True)
class Survivor:
    command: str
    ports: list[int]


class ProcessTree:
    def __init__(self, cwd: Path, env: Mapping[str, str], sandbox: Sequence[str]) -> None:
        self._sandboxed, self._offline = bool(sandbox), bool(sandbox) and linux.SHARE_NETWORK not in sandbox
        self._meter = Meter(scratch_folders_of(cwd, Path(env.get("TMPDIR", cwd))))
        # The limit for which the processes were killed, if they were.
        self.over_limit = ""
        self._sampled = time.monotonic()
        self._refused: linux.RefusedConnections | None = None
        self.refused_connections = 0
        self._descendants = native.Descendants(cwd if is_scratch(cwd) else None)
        self.options = self._descendants.options
        self.peak_bytes = 0
        self._root = 0
        self._worked, self._worked_at = 0.0, time.monotonic()
        self._born = 0.0
        self._all_gone = False
        self._members: set[psutil.Process] = set()

    def start(self, spawn: Callable[[], int]) -> None:
        """Start tracking a command. `spawn` starts the command with `options`, and returns its process id."""
        self._root = self._descendants.start(spawn)
        linux.end_first_if_memory_runs_out(self._root)
        import psutil  # Imported while the command is already running.

        with suppress(psutil.Error):
            root = psutil.Process(self._root)
            self._born = root.create_time()
            self._members.add(root)
        if self._offline:
            self._refused = linux.RefusedConnections(self._root)

    def sample(self) -> None:
        """Measure the processes, if that is due, and kill them once they have passed a limit."""
        import psutil

        if time.monotonic() - self._sampled < SAMPLE_SECONDS:
            return
        living, resident, worked = self._living(), 0, 0.0
        for process in living:
            with suppress(psutil.Error):
                resident += process.memory_info().rss
                worked += sum(process.cpu_times()[:2])
        if abs(worked - self._worked) > WORK_SECONDS:
            self._worked, self._worked_at = worked, time.monotonic()
        self.peak_bytes = max(self.peak_bytes, resident)
        in_tmpfs = linux.bytes_in_tmpfs(process.pid for process in living) if self._sandboxed else 0
        self.over_limit = self.over_limit or self._meter.excess(living, resident, in_tmpfs)
        if self.over_limit:
            for process in living:
                with suppress(psutil.Error):
                    process.kill()
        self._sampled = time.monotonic()

    @property
    def idle_seconds(self) -> float:
        return time.monotonic() - self._worked_at

    def survivors(self, grace: float) -> list[Survivor]:
        """What is still running after the command has exited."""
        import psutil

        found, living = [], self._wait(grace)
        self._all_gone = not living
        for process in living:
            with suppress(psutil.Error):
                words, ports = process.cmdline() or [process.name()], set[int]()
                # A process still counts as leaked if the system will not say which ports it listens on.
                with suppress(psutil.AccessDenied, OSError):
                    ports = {c.laddr.port for c in process.net_connections() if c.laddr and not c.raddr}
                    ports |= linux.listening_ports(process.pid) if self._offline else set()
                if Path(words[0]).name not in COMPANIONS:
                    found.append(Survivor(" ".join(words), sorted(ports)))
        return sorted(found, key=lambda survivor: survivor.command)

    def end(self) -> None:
        import psutil

        living = [] if self._all_gone else self._living()
        for stop in (psutil.Process.terminate, psutil.Process.kill, psutil.Process.kill, psutil.Process.kill):
            for process in living:
                with suppress(psutil.Error):
                    stop(process)
            living = living and self._wait(TERMINATE_GRACE_SECONDS)
        self._descendants.close()
        self.refused_connections = self._refused.finish() if self._refused else 0

    def _wait(self, seconds: float) -> "list[psutil.Process]":
        deadline = time.monotonic() + seconds
        while (living := self._living()) and time.monotonic() < deadline:
            self.sample()
            time.sleep(0.02)
        return living

    def _living(self) -> "list[psutil.Process]":
        import psutil

        if not self._born:
            return []
        found = {process for process in self._members if process.is_running()} | set(
            self._descendants.strays(self._born)
        )
        # psutil reads every process of the machine for each question, so parents are asked first.
        below: set[psutil.Process] = set()
        for process in sorted(found, key=lambda process: process.pid):
            if process not in below:
                with suppress(psutil.Error):
                    below.update(process.children(recursive=True))
        found |= below
        for process in found - self._members:
            linux.end_first_if_memory_runs_out(process.pid)
            self._descendants.watch(process.pid)
        self._members |= found
        living = []
        for process in found:
            with suppress(psutil.Error):
                if process.status() != psutil.STATUS_ZOMBIE:
                    living.append(process)
                elif process.pid != self._root:
                    process.wait(0)
        return living
