from dsh_installcheck.bundle import layout
from dsh_installcheck.run import dsh
from dsh_installcheck.run.attempt import Runner


def composition(runner: Runner) -> None:
    dsh.dump(runner.workspace, runner.attempt.steps.dump)


def restored(runner: Runner) -> None:
    dsh.dump(runner.workspace, layout.DUMP_REMOVED)
