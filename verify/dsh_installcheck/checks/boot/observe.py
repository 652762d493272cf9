from contextlib import ExitStack
from functools import partial

from dsh_installcheck import sequence
from dsh_installcheck.run.boot import start_host
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner


def boot(runner: Runner) -> None:
    with ExitStack() as stack:
        for around in runner.hooks(lambda topic: topic.around_boot):
            stack.enter_context(around(runner))
        parts = runner.orders(lambda topic: topic.at_boot)
        step, window = runner.attempt.steps.boot, runner.scenario.late_window
        alert = partial(runner.alerts.settled, runner) if runner.alerts and runner.is_the_cells_own else None
        launch = runner.launch_with_plugin
        start_host(runner.workspace, step, launch, parts, window=window, dialogue=True, on_settled=alert)


OBSERVER = Observer({sequence.BOOT: boot})
