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
# Each line has the text to wait for, and the text to type.
Dialogue = Sequence[tuple[str | None, str | None]]


class _Terminal:
    """A command on a pseudo-terminal, and the place that its dialogue has reached."""

    def __init__(self, command: Command, dialogue: Dialogue) -> None:
        self.command, self.dialogue = command, dialogue
        self.capture, self.unread, self.played = Capture(), bytearray(), 0
        self.child: pexpect.spawn[bytes] | None = None

    def spawn(self, tree: ProcessTree) -> int:
        command = self.command
        argv = [*(IGNORE_INTERRUPT if command.sandbox else ()), *command.sandbox, *command.argv]
        env = {**tree.options(command.env)["env"], "TERM": "xterm-256color"}
        self.child = pexpect.spawn(argv[0], argv[1:], cwd=os.fspath(command.cwd), env=env, dimensions=(40, 200))
        assert self.child.pid
        return self.child.pid

    def read(self, seconds: float) -> bool:
        """Take the output that has come, and say whether the command has exited."""
        assert self.child
        try:
            chunk = self.child.read_nonblocking(SEARCH_WINDOW, seconds)
        except pexpect.TIMEOUT:
            return not self.child.isalive()
        except pexpect.EOF:
            time.sleep(0.02)
            return not self.child.isalive()
        self.capture.write(chunk)
        if self.command.on_stdout:
            self.command.on_stdout(chunk)
        del self.unread[:-SEARCH_WINDOW]
        self.unread.extend(chunk)
        return False

    def converse(self, seconds: float) -> bool:
        """Answer each prompt that has appeared, and say whether the command has exited."""
        assert self.child
        exited = self.read(min(seconds, 0.05))
        for expected, reply in self.dialogue[self.played :]:
            wanted = (expected or "").encode()
            if exited or (position := self.unread.find(wanted)) < 0:
                break
            del self.unread[: position + len(wanted)]
            if reply is not None:
                self.child.sendline(reply)
            self.played += 1
        return exited


def run_on_terminal(command: Command, dialogue: Dialogue, ready: Callable[[int], bool]) -> tuple[Outcome, int]:
    """Play the dialogue, and press Ctrl-C once `ready`. Both `ready` and the caller get the number of lines played."""
    outcome, terminal = Outcome(), _Terminal(command, dialogue)
    tree = ProcessTree(command.cwd, command.env, command.sandbox)

    def finished(seconds: float) -> bool:
        return terminal.converse(seconds) or ready(terminal.played)

    try:
        with uninterrupted():
            tree.start(lambda: terminal.spawn(tree))
        child = terminal.child
        assert child
        if not wait_for(finished, tree, command.timeout) and command.overtime and terminal.played == len(dialogue):
            wait_for(finished, tree, command.overtime())
        if child.isalive():
            child.sendintr()
        outcome.timed_out = not wait_for(terminal.read, tree, INTERRUPT_SECONDS)
        outcome.seconds = time.time() - outcome.started
        if not outcome.timed_out:
            outcome.exit = -child.signalstatus if child.signalstatus else child.exitstatus
            outcome.survivors = tree.survivors(command.leak_grace)
    finally:
        with uninterrupted():
            tree.end()
            if terminal.child:
                terminal.child.close(force=True)
    outcome.shortage = shortage_in(command.cwd)
    outcome.measure(tree, command)
    outcome.keep({"stdout": terminal.capture})
    return outcome, terminal.played
