from dsh_installcheck.bundle import layout
from dsh_installcheck.run import dsh
from dsh_installcheck.run.attempt import Runner
from dsh_installcheck.run.install import prepare
from dsh_installcheck.sequence import LIFECYCLE


def main(runner: Runner) -> None:
    with runner.new_workspace(runner.attempt.workspace) as inner:
        if prepare(inner.workspace, [runner.plugin]):
            inner.walk(LIFECYCLE)


def retry(runner: Runner) -> None:
    """Override the refusal, to tell a range that is too narrow from a plugin that is broken."""
    record = runner.plugin.record
    with runner.new_workspace(layout.EXEMPT) as inner:
        if (
            prepare(inner.workspace, [runner.plugin])
            and dsh.allow_version(inner.workspace, record.name, record.version).ok
        ):
            inner.walk(LIFECYCLE)
