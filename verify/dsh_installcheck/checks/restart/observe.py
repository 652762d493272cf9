from pathlib import Path

from dsh_installcheck.bundle import layout
from dsh_installcheck.checks.restart.judge import new_faults
from dsh_installcheck.formats.versions import HOST_SCOPE
from dsh_installcheck.run.attempt import Runner
from dsh_installcheck.run.boot import start_host

PROBE_PART = Path(__file__).with_name("probe.mjs")


def second_start(runner: Runner) -> None:
    """With --no-use, it is only for reading the scenario's sessions from disk."""
    uses = runner.attempt.uses
    with runner.workspace.at_default_place():
        _start(runner, layout.SECOND_START, without_variable=uses and not runner.testbed.keeps_variable)
    if uses and not runner.testbed.impatient and new_faults(runner.attempt, layout.SECOND_START):
        _start(runner, layout.WITH_VARIABLE, without_variable=False)


def _start(runner: Runner, step: str, *, without_variable: bool) -> None:
    attempt, parts = runner.attempt, runner.ordered_parts("at_second_start")
    if attempt.uses and (first := attempt.journal.report(layout.BOOT)):
        # Whether a package of the host can be switched on again is not the plugin's affair.
        parts[PROBE_PART] = [
            row.path
            for row in first.rows
            if attempt.owns(row.id, row.name) and row.state == "active" and not row.group
            if attempt.manifest.owns(row.name) or not row.name.startswith((HOST_SCOPE, "cordis:"))
        ]
    # How the host stops was seen at the first start.
    start_host(
        runner.workspace,
        step,
        runner.launch.with_plugin(),
        parts,
        core={"lingerMs": 0, "abrupt": runner.testbed.impatient},
        dialogue=True,
        without_variable=without_variable,
    )
