from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.conversation import FIRST_SESSION
from dsh_installcheck.run.attempt import Runner
from dsh_installcheck.run.boot import Parts, start_host
from dsh_installcheck.run.launch import Launch
from dsh_installcheck.run.workspace import Workspace

PROBE_PART = Path(__file__).with_name("probe.mjs")


def in_control(workspace: Workspace) -> Parts:
    return {PROBE_PART: {"session": FIRST_SESSION}} if workspace.testbed.scenario.converses else {}


def after_control(workspace: Workspace, launch: Launch) -> bool:
    """The control's second start. A host that refuses a session always will, but a stall may be the machine's."""
    if not workspace.testbed.scenario.converses:
        return True
    with workspace.at_default_place():
        start_host(workspace, layout.SECOND_START, launch, _reopening(workspace), without_variable=True)
    use = workspace.journal.conversations(layout.BOOT).use
    return workspace.journal.booted(layout.SECOND_START) and use is not None and use.turn.ended != "stalled"


@contextmanager
def around_boot(runner: Runner) -> Iterator[Parts]:
    usual = runner.attempt.usual_use
    if runner.attempt.uses and runner.attempt.holds_sessions and usual:
        yield {PROBE_PART: {"session": FIRST_SESSION, "usual": {"harmless": usual.harmless, "presets": usual.presets}}}
    else:
        yield {}


def at_second_start(runner: Runner) -> Parts:
    return _reopening(runner.workspace)


at_reboot = at_second_start


def _reopening(workspace: Workspace) -> Parts:
    """A turn that never began has left nothing on disk, and one that failed may have left no prompt."""
    use = workspace.journal.conversations(layout.BOOT).use
    if not (use and use.turn.history):
        return {}
    remembers = use.turn.completed and use.turn.requests > 0
    return {PROBE_PART: {"session": FIRST_SESSION, "reopens": True, "remembers": remembers}}
