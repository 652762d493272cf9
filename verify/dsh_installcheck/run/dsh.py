"""The dsh command line. No other file builds dsh's arguments."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dsh_installcheck.bundle import layout
from dsh_installcheck.provision.environment import installer_environment
from dsh_installcheck.provision.network.retries import retry_after, with_retries
from dsh_installcheck.provision.network.settings import Network
from dsh_installcheck.run.workspace import Workspace
from dsh_installcheck.system.process import Command, Outcome

DUMP_LIMIT = 16 * 1024 * 1024
WEB_ARGUMENTS = ("--no-open", "--port", "0")
# With these rows, the headless profile answers one task and exits.
TURN_ROWS = ("headless-runner", "headless-startup")
# After dsh 0.2.2, the headless profile's sandbox policy waits for this service, which those rows provide.
TURN_SERVICE = "headlessStartup"


def create_profile(workspace: Workspace) -> Outcome:
    """Create the profile by running `pnpm root`. Any pnpm command creates it, and this one needs no network."""
    return _plugin(workspace, layout.INIT, "root")


def add(workspace: Workspace, step: str, spec: str, *, runs_scripts: bool = True) -> Outcome:
    return _fetching(workspace, step, "add", spec, *([] if runs_scripts else ["--ignore-scripts"]))


def build_offline(workspace: Workspace) -> Outcome:
    """Run the build scripts that an add left out. They get what a boot gets, so no registry and no token."""
    workspace.before_plugin_code()
    settings = installer_environment(Network([], {}), workspace.pnpm_state)
    settings |= {f"{prefix}_config_dangerously_allow_all_builds": "true" for prefix in ("npm", "pnpm")}
    return workspace.run(layout.BUILD, workspace.command(_plugin_argv(workspace, "rebuild"), settings))


def remove(workspace: Workspace, step: str, name: str) -> Outcome:
    return _fetching(workspace, step, "remove", name)


def allow_version(workspace: Workspace, name: str, version: str) -> Outcome:
    words = (
        "allow-version",
        f"{name}@{version}",
        "--dsh-version",
        workspace.testbed.host.record.version,
        "--accept-risk",
    )
    return _plugin(workspace, layout.ALLOW_VERSION, *words)


def dump(workspace: Workspace, step: str) -> Outcome:
    command = _short_command(workspace, launch_argv(workspace, [], ["--dump-config"]), {}, network=False)
    return workspace.run(step, replace(command, stdout_limit=DUMP_LIMIT))


def launch_argv(workspace: Workspace, overlays: Sequence[Path], app_arguments: Sequence[str]) -> list[str]:
    """Build the command line that starts the host. The launcher's flags must come before the app's."""
    testbed = workspace.testbed
    patches = [word for overlay in overlays for word in ("--patch", os.fspath(overlay))]
    return [*testbed.host.command(testbed.tools), "--profile", testbed.profile, *patches, *app_arguments]


def _fetching(workspace: Workspace, step: str, *words: str) -> Outcome:
    def ask(address: str) -> float:
        with workspace.registry_access() as env:
            return retry_after(address, workspace.command([], env, network=True))

    return with_retries(lambda: _plugin(workspace, step, *words), ask)


def _plugin_argv(workspace: Workspace, *words: str) -> list[str]:
    testbed = workspace.testbed
    return [*testbed.host.command(testbed.tools), "plugin", "--profile", testbed.profile, *words]


def _plugin(workspace: Workspace, step: str, *words: str) -> Outcome:
    argv = _plugin_argv(workspace, *words)
    with workspace.registry_access() as env:
        return workspace.run(step, _short_command(workspace, argv, env, network=True), installer=True)


def _short_command(workspace: Workspace, argv: Sequence[str], env: dict[str, str], *, network: bool) -> Command:
    command = workspace.command(argv, env, network=network)
    return with_compile_cache(workspace, command, network=network, may_write=not workspace.plugin_has_run)


def with_compile_cache(workspace: Workspace, command: Command, *, network: bool = False, may_write: bool) -> Command:
    """Give a command Node's compile cache. Only a command that runs nothing but the host's own code may write it."""
    testbed = workspace.testbed
    if testbed.scenario.allow_builds or not testbed.host.kind.uses_our_node:
        return command
    # Each host has its own cache, since a replayed host may come from a stranger.
    cache = testbed.provisioner.store.compile_cache / testbed.host.record.digest[:16]
    with suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
    sandbox = workspace.sandbox(network=network, readable=[cache], writable=[cache] * (may_write and cache.is_dir()))
    return replace(command, env={**command.env, "NODE_COMPILE_CACHE": os.fspath(cache)}, sandbox=sandbox)
