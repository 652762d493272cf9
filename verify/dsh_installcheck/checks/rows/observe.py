from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.run import dsh
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner


def composition(runner: Runner) -> None:
    dsh.dump(runner.workspace, runner.attempt.steps.dump)


def restored(runner: Runner) -> None:
    dsh.dump(runner.workspace, layout.DUMP_REMOVED)


OBSERVER = Observer({sequence.DUMP: composition, sequence.DUMP_WITHOUT: restored})
