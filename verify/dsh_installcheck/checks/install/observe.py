from dsh_installcheck.run.attempt import Runner
from dsh_installcheck.run.install import add_plugin


def add(runner: Runner) -> None:
    add_plugin(runner.workspace, runner.attempt.steps.add, runner.plugin)
