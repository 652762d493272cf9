from contextlib import AbstractContextManager, ExitStack
from typing import cast

from dsh_installcheck.run.attempt import Runner
from dsh_installcheck.run.boot import Parts, start_host


def boot(runner: Runner) -> None:
    """Other topics ride along: each `around_boot` is a context manager that gives orders for its part of the probe."""
    with ExitStack() as stack:
        parts: Parts = {}
        for around_boot in runner.hooks("around_boot"):
            parts |= stack.enter_context(cast(AbstractContextManager[Parts], around_boot(runner)))
        step, window = runner.attempt.steps.boot, runner.scenario.late_window
        start_host(runner.workspace, step, runner.launch.with_plugin(), parts, window=window, dialogue=True)
