"""Run a command on pipes, under a deadline, and leave nothing of it behind."""

import os
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from dsh_installcheck.system.capture import LOG_LIMIT, Capture
from dsh_installcheck.system.native import native
from dsh_installcheck.system.process_tree import SAMPLE_SECONDS, ProcessTree, Survivor
from dsh_installcheck.system.shortage import shortage_in
from dsh_installcheck.system.signals import follow_main_thread, uninterrupted

IDLE_SECONDS = 5.0
NOT_STARTED = 127
# How Python reports SIGKILL. Windows has no such status, and a record has to read alike everywhere.
KILLED = -9


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    timeout: float
    sandbox: Sequence[str] = ()
    stdout_limit: int = LOG_LIMIT
    # Some profiles live only as long as their standard input.
    keep_stdin_open: bool = False
    on_stdout: Callable[[bytes], None] | None = None
    # This is called at the deadline, and returns how many more seconds the command gets.
    overtime: Callable[[], float] | None = None
    # This is called once the command has been idle for IDLE_SECONDS, and says whether its output is overdue.
    overdue: Callable[[], bool] | None = None
    # This is called several times a second while the command runs.
    meanwhile: Callable[[], None] = field(default=lambda: None)
    # Helpers that were told to stop get this long before they count as leaked.
    leak_grace: float = 2.0
    # Without a sandbox, the command adds a byte to this file for each connection that it refuses itself.
    refusals: Path | None = None


@dataclass
class Outcome:
    started: float = field(default_factory=time.time)
    exit: int | None = None
    timed_out: bool = False
    shortage: str = ""
    # The limit for which this tool killed the command, such as "more than 4 GB of memory".
    over_limit: str = ""
    seconds: float = 0
    cpu_seconds: float = 0
    peak_bytes: int = 0
    refused_connections: int = 0
    stdout: bytes = b""
    stderr: bytes = b""
    cut: dict[str, int] = field(default_factory=dict)
    survivors: list[Survivor] = field(default_factory=list)
    # The command's environment, whose values it may have printed.
    env: Mapping[str, str] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        return self.exit == 0

    @property
    def output(self) -> str:
        return (self.stdout + self.stderr).decode(errors="replace")

    def measure(self, tree: ProcessTree, command: Command) -> None:
        """Take the figures of a tree that has ended."""
        self.peak_bytes, self.refused_connections = tree.peak_bytes, tree.refused_connections
        if command.refusals and command.refusals.is_file():
            self.refused_connections = command.refusals.stat().st_size
        if tree.over_limit:
            self.over_limit, self.exit, self.timed_out = tree.over_limit, KILLED, False

    def keep(self, captures: Mapping[str, Capture]) -> None:
        for stream, capture in captures.items():
            data, cut = capture.finish()
            setattr(self, stream, data)
            if cut:
                self.cut[stream] = cut


def run(command: Command) -> Outcome:
    outcome, exited = Outcome(env=command.env), threading.Event()
    tree = ProcessTree(command.cwd, command.env, command.sandbox)
    captures = {"stdout": Capture(command.stdout_limit), "stderr": Capture()}
    cpu_before = _children_cpu()
    threads: list[threading.Thread] = []
    children: list[subprocess.Popen[bytes]] = []

    def spawn() -> int:
        children.append(
            subprocess.Popen(
                native.runnable([*command.sandbox, *command.argv], command.env),
                cwd=command.cwd,
                stdin=subprocess.PIPE if command.keep_stdin_open else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                **tree.options(command.env),
            )
        )
        return children[0].pid

    def reap() -> None:
        children[0].wait()
        outcome.seconds = time.time() - outcome.started
        exited.set()

    def is_over(seconds: float) -> bool:
        command.meanwhile()
        return exited.wait(seconds) or bool(command.overdue and tree.idle_seconds > IDLE_SECONDS and command.overdue())

    try:
        with uninterrupted():
            try:
                tree.start(spawn)
            except OSError as error:
                outcome.exit, outcome.stderr = NOT_STARTED, f"cannot start {command.argv[0]}: {error}\n".encode()
                return outcome
            (child,) = children
            threads += [
                threading.Thread(target=_drain, args=(child.stdout, captures["stdout"], command.on_stdout)),
                threading.Thread(target=_drain, args=(child.stderr, captures["stderr"], None)),
                threading.Thread(target=reap),
            ]
            for thread in threads:
                thread.daemon = True
                thread.start()
        finished = wait_for(is_over, tree, command.timeout) and exited.is_set()
        if not finished and command.overtime:
            finished = wait_for(exited.wait, tree, command.overtime())
        outcome.timed_out = not finished
        if finished:
            outcome.exit, outcome.survivors = child.returncode, tree.survivors(command.leak_grace)
    finally:
        with uninterrupted():
            tree.end()
            for thread in threads:
                thread.join(5)
            if children and children[0].stdin:
                children[0].stdin.close()
    outcome.seconds = outcome.seconds or time.time() - outcome.started
    outcome.cpu_seconds = _children_cpu() - cpu_before
    outcome.measure(tree, command)
    # A host can exit 0 although one of its rows could not write, so a boot always gets the trial write.
    outcome.shortage = shortage_in(
        Path(command.env.get("TMPDIR", command.cwd)), try_writing=command.keep_stdin_open or not outcome.ok
    )
    outcome.keep(captures)
    return outcome


def wait_for(event: Callable[[float], bool], tree: ProcessTree, seconds: float) -> bool:
    """Wait on `event` in slices, and look at the tree between them."""
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        if event(min(left, SAMPLE_SECONDS)):
            return True
        follow_main_thread()
        tree.sample()
    return False


def _drain(pipe: IO[bytes], capture: Capture, observer: Callable[[bytes], None] | None) -> None:
    with pipe:
        while chunk := os.read(pipe.fileno(), 65536):
            capture.write(chunk)
            if observer:
                observer(chunk)


def _children_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system
