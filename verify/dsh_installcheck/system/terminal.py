"""Run a command on a real terminal, hold a dialogue with it, and end it with Ctrl-C."""

import os
import time
from collections.abc import Callable, Sequence

import pexpect

from dsh_installcheck.system.capture import Capture
from dsh_installcheck.system.process import Command, Outcome, wait_for
from dsh_installcheck.system.process_tree import ProcessTree
from dsh_installcheck.system.shortage import shortage_in
from dsh_installcheck.system.signals import uninterrupted

# dsh forces its own exit five seconds after Ctrl-C.
INTERRUPT_SECONDS = 15
SEARCH_WINDOW = 65536
# Ctrl-C reaches the whole foreground group, and would end bubblewrap before dsh has stopped.
IGNORE_INTERRUPT = ("sh", "-c", 'trap "" INT; exec "$@"', "sh")


def run_on_terminal(
    command: Command, dialogue: Sequence[tuple[str | None, str | None]], ready: Callable[[int], bool]
) -> tuple[Outcome, int]:
    """Play the (expect, send) lines, and press Ctrl-C once `ready`. It and the caller get the number played."""
    outcome, tree, capture = Outcome(), ProcessTree(command.cwd, command.sandbox), Capture()
    argv = [*(IGNORE_INTERRUPT if command.sandbox else ()), *command.sandbox, *command.argv]
    children: list[pexpect.spawn[bytes]] = []
    unread = bytearray()
    played = 0

    def spawn() -> int:
        env = {**tree.options(command.env)["env"], "TERM": "xterm-256color"}
        children.append(pexpect.spawn(argv[0], argv[1:], cwd=os.fspath(command.cwd), env=env, dimensions=(40, 200)))
        assert children[0].pid
        return children[0].pid

    def read(seconds: float) -> bool:
        """Say whether the command has exited."""
        try:
            chunk = child.read_nonblocking(SEARCH_WINDOW, seconds)
        except pexpect.TIMEOUT:
            return not child.isalive()
        except pexpect.EOF:
            time.sleep(0.02)
            return not child.isalive()
        capture.write(chunk)
        if command.on_stdout:
            command.on_stdout(chunk)
        del unread[:-SEARCH_WINDOW]
        unread.extend(chunk)
        return False

    def converse(seconds: float) -> bool:
        nonlocal played
        exited = read(min(seconds, 0.05))
        for expected, reply in dialogue[played:]:
            wanted = (expected or "").encode()
            if exited or (position := unread.find(wanted)) < 0:
                break
            del unread[: position + len(wanted)]
            if reply is not None:
                child.sendline(reply)
            played += 1
        return exited or ready(played)

    try:
        with uninterrupted():
            tree.start(spawn)
        (child,) = children
        if not wait_for(converse, tree, command.timeout) and command.overtime and played == len(dialogue):
            wait_for(converse, tree, command.overtime())
        if child.isalive():
            child.sendintr()
        outcome.timed_out = not wait_for(read, tree, INTERRUPT_SECONDS)
        outcome.seconds = time.time() - outcome.started
        if not outcome.timed_out:
            outcome.exit = -child.signalstatus if child.signalstatus else child.exitstatus
            outcome.survivors = tree.survivors(command.leak_grace)
    finally:
        with uninterrupted():
            tree.end()
            for opened in children:
                opened.close(force=True)
    outcome.peak_bytes, outcome.shortage = tree.peak_bytes, shortage_in(command.cwd)
    outcome.refused_connections = tree.refused_connections
    outcome.keep({"stdout": capture})
    return outcome, played
