"""Run a project's own commands, which may be a stranger's, with its package manager on PATH."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.formats.messages import gist
from dsh_installcheck.provision.network.access import installer, user_network
from dsh_installcheck.provision.network.settings import Network
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.managers import (
    Manager,
    package_manager,
    project_manifest,
    provide_manager,
    yarn_settings,
)
from dsh_installcheck.provision.toolchain.node import npm_command
from dsh_installcheck.provision.toolchain.sandbox import project_view
from dsh_installcheck.provision.toolchain.tools import provide_tools
from dsh_installcheck.system.linux import Sandbox
from dsh_installcheck.system.process import Command

# The manager has been chosen, and must not fetch another. A dependency's script that pnpm blocks is no failure here,
# as it was none for the pnpm 10 that many projects were written with.
PNPM_IN_A_COPY = {
    "manage_package_manager_versions": "false",
    "package_manager_strict": "false",
    "pm_on_fail": "ignore",
    "strict_dep_builds": "false",
    "verify_deps_before_run": "false",
}


@dataclass(frozen=True)
class Project:
    provisioner: Provisioner
    folder: Path
    manager: Manager
    # The manager's command.
    program: list[str]
    env: dict[str, str]
    sandbox: list[str]

    def run(self, step: str, argv: Sequence[str], check: str, cwd: Path | None = None) -> None:
        """Run a command as a recorded step. `check` is the id under which a failure is reported."""
        recorder = self.provisioner.recorder
        command = Command(argv, cwd or self.folder, self.env, self.provisioner.timeout, self.sandbox)
        outcome = recorder.run(step, command, installer=True)
        if not outcome.ok:
            reason = "it timed out" if outcome.timed_out else gist(recorder.quotable(outcome), lines=4)
            words = [Path(argv[0]).name, *(word for word in argv[1:3] if not word.startswith(("-", "/")))]
            raise UnavailableError(check, f"`{' '.join(words)}` failed: {reason}")


def has_pack_scripts(folder: Path) -> bool:
    scripts = project_manifest(folder).get("scripts")
    return isinstance(scripts, dict) and bool(scripts.keys() & {"prepack", "prepare", "postpack"})


@contextmanager
def open_project(
    provisioner: Provisioner, folder: Path, scratch: Path, *, own: bool, sandbox: Sandbox | None, builds: bool
) -> Iterator[Project]:
    """Prepare a project's package manager, environment and sandbox.

    `scratch` is writable, and holds any copy or clone. Only a trusted `own` project gets the user's variables.
    Unless it `builds` or has pack scripts, npm runs none of its code, needs no registry, and may use a compile cache.
    """
    trusting = provisioner.settings.trusting
    manager, copied = package_manager(folder), folder.is_relative_to(scratch)
    tools = provide_tools(provisioner, pnpm=(manager.version or None) if manager.name == "pnpm" else None)
    fetched = [provide_manager(provisioner, tools.node, manager)] if manager.name in ("yarn", "bun") else []
    program = npm_command(provisioner, tools.node) if manager.name == "npm" else [manager.name]
    provisioner.hide(manager.root, "<plugin>")
    only_lists = manager.name == "npm" and not (builds or has_pack_scripts(folder))
    network = Network.of_variables() if only_lists else user_network(provisioner)
    # The folder's scripts could read a credential, and its .npmrc could send one through a proxy of its choice.
    network = network if trusting else network.anonymous()
    with installer(provisioner, [*fetched, *tools.programs], retries=2, network=network) as (work, env):
        shown, hidden = project_view(manager.root) if sandbox and not copied else ([], [])
        readable = [*shown, *provisioner.programs, *tools.node.folders, *network.certificate_paths]
        writable = [scratch, work.parent, *([] if copied else [manager.root])]
        if only_lists:
            with suppress(OSError):
                (cache := provisioner.store.compile_cache / "npm").mkdir(parents=True, exist_ok=True)
                writable, env = [*writable, cache], env | {"NODE_COMPILE_CACHE": os.fspath(cache)}
        prefix = sandbox.arguments(readable=readable, writable=writable, hidden=hidden, network=True) if sandbox else []
        if own and trusting:
            names = ("PATH", "TMPDIR", "TEMP", "TMP", "npm_config_cache", "npm_config_update_notifier")
            kept = {name: env[name] for name in names}
            env = {"HOME": env["HOME"], **os.environ, **kept}
        if copied:
            # With NODE_ENV=production, the managers leave out development dependencies.
            env = {name: value for name, value in env.items() if name != "NODE_ENV"} | {"YARN_ENABLE_TELEMETRY": "0"}
            reader = "npm" if manager.version.startswith("10.") else "pnpm"
            env |= {f"{reader}_config_{key}": value for key, value in PNPM_IN_A_COPY.items() if manager.name == "pnpm"}
            if manager.modern_yarn:
                # yarn reads this file in every folder above the project, whose own settings win.
                (scratch / ".yarnrc.yml").write_text(yarn_settings(network), "utf-8")
        yield Project(provisioner, folder, manager, program, env, prefix)
