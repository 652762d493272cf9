from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.checks.live.facts import STEP, WORKSPACE
from dsh_installcheck.facts.conversation import FIRST_SESSION
from dsh_installcheck.facts.progress import may_install_live
from dsh_installcheck.provision.environment import installer_environment
from dsh_installcheck.run import dsh
from dsh_installcheck.run.boot import start_host
from dsh_installcheck.run.install import add_plugin, prepare, stage_plugin
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.system.process import Command

PROBE_PART = Path(__file__).with_name("probe.mjs")


def _install_live(runner: Runner) -> None:
    plugin, name = runner.plugin, runner.attempt.name
    with replace(runner, testbed=replace(runner.testbed, skips_waits=True)).apart(WORKSPACE) as inner:
        workspace = inner.workspace
        if not prepare(workspace, [plugin]):
            return
        # The running host has no network, so the dependencies must be in pnpm's store already.
        needs_packages = any(map(plugin.package.manifest.table, ("dependencies", "optionalDependencies")))
        if needs_packages and not (
            add_plugin(workspace, layout.ADD, plugin) and dsh.remove(workspace, layout.REMOVE, name).ok
        ):
            return

        def offline(command: Command) -> Command:
            network = workspace.network.anonymous()
            env = installer_environment(network, workspace.pnpm_state)
            (workspace.home / ".npmrc").write_bytes(network.npmrc)
            return replace(
                command, env={**command.env, **env, "pnpm_config_offline": "true", "npm_config_offline": "true"}
            )

        orders = {"spec": stage_plugin(workspace, plugin), "name": name, "session": FIRST_SESSION}
        start_host(
            workspace, STEP, runner.launch_with_plugin, {PROBE_PART: orders}, core={"abrupt": True}, wrap=offline
        )


@contextmanager
def starting_early(runner: Runner) -> Iterator[None]:
    if may_install_live(runner.attempt):
        runner.start_early(sequence.LIVE, _install_live)
    yield


OBSERVER = Observer(
    {sequence.LIVE: lambda runner: runner.finish(sequence.LIVE, _install_live)},
    around_boot={sequence.BOOT: starting_early},
)
