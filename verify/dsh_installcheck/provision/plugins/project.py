"""Run a project's own commands, which may be a stranger's, with its package manager on PATH."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.formats.command_failures import cause_of_failure
from dsh_installcheck.provision.network.access import installer, user_network
from dsh_installcheck.provision.network.settings import Network
from dsh_installcheck.provision.plugins.git import HOOK_VARIABLES
from dsh_installcheck.provision.plugins.working_copy import WorkingCopy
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
# These name the user's own folder, to which they would lead a script in the copy.
OF_THE_USERS_FOLDER = ("PWD", "OLDPWD", "INIT_CWD", "npm_config_local_prefix", "npm_package_json", *HOOK_VARIABLES)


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
            reason = "it timed out" if outcome.timed_out else cause_of_failure(recorder.quotable(outcome))
            if outcome.over_limit:
                reason = f"it took {outcome.over_limit}"
            words = [Path(argv[0]).name, *(word for word in argv[1:3] if not word.startswith(("-", "/")))]
            raise UnavailableError(check, f"`{' '.join(words)}` failed: {reason}")


def packs_with_code(folder: Path) -> bool:
    """Whether the project's manager runs some of the project's code in order to pack."""
    scripts, manager = project_manifest(folder).get("scripts"), package_manager(folder)
    has_hooks = manager.name == "pnpm" and any(manager.root.glob(".pnpmfile.*"))
    return has_hooks or (isinstance(scripts, dict) and bool(scripts.keys() & {"prepack", "prepare", "postpack"}))


def is_only_read(folder: Path) -> bool:
    """Whether packing only reads the folder. npm then needs no copy and no registry, and may use a compile cache."""
    return package_manager(folder).name == "npm" and not packs_with_code(folder)


@contextmanager
def open_project(
    provisioner: Provisioner,
    folder: Path,
    scratch: Path,
    *,
    own: bool,
    sandbox: Sandbox | None,
    builds: bool,
    copy: WorkingCopy | None,
) -> Iterator[Project]:
    """Prepare a project's package manager, environment and sandbox.

    Only `scratch` is writable, and it holds any copy or clone. Only a trusted `own` project gets the user's variables.
    """
    trusting = provisioner.settings.trusting
    manager, copied = package_manager(folder), folder.is_relative_to(scratch)
    tools = provide_tools(provisioner, pnpm=(manager.version or None) if manager.name == "pnpm" else None)
    fetched = [provide_manager(provisioner, tools.node, manager)] if manager.name in ("yarn", "bun") else []
    program = npm_command(provisioner, tools.node) if manager.name == "npm" else [manager.name]
    provisioner.hide(manager.root, "<plugin>")
    only_lists = not builds and is_only_read(folder)
    network = Network.of_variables() if only_lists else user_network(provisioner)
    # The folder's scripts could read a credential, and its .npmrc could send one through a proxy of its choice.
    network = network if trusting else network.anonymous()
    with installer(provisioner, [*fetched, *tools.programs], retries=2, network=network) as (work, env):
        shown, hidden = project_view(manager.root) if sandbox and not copied else ([], [])
        borrowed, overlays = (copy.borrowed, copy.overlays) if copy else ([], [])
        programs = [*provisioner.programs, *tools.node.folders]
        readable = [*shown, *borrowed, *([] if copied else [manager.root]), *programs, *network.certificate_paths]
        writable = [scratch, work.parent]
        if only_lists:
            with suppress(OSError):
                (cache := provisioner.store.compile_cache / "npm").mkdir(parents=True, exist_ok=True)
                writable, env = [*writable, cache], env | {"NODE_COMPILE_CACHE": os.fspath(cache)}
        prefix = []
        if sandbox:
            prefix = sandbox.arguments(
                readable=readable, writable=writable, hidden=hidden, overlays=overlays, network=True
            )
        if own and trusting:
            names = ("PATH", "TMPDIR", "TEMP", "TMP", "npm_config_cache", "npm_config_update_notifier")
            kept = {name: env[name] for name in names}
            users = {name: value for name, value in os.environ.items() if name not in OF_THE_USERS_FOLDER}
            env = {"HOME": env["HOME"], **users, **kept}
        if builds:
            # With NODE_ENV=production, the managers leave out development dependencies.
            env.pop("NODE_ENV", None)
        if copied:
            env["YARN_ENABLE_TELEMETRY"] = "0"
            reader = "npm" if manager.version.startswith("10.") else "pnpm"
            env |= {f"{reader}_config_{key}": value for key, value in PNPM_IN_A_COPY.items() if manager.name == "pnpm"}
            if manager.modern_yarn:
                # yarn reads this file in every folder above the project, whose own settings win.
                (scratch / ".yarnrc.yml").write_text(yarn_settings(network), "utf-8")
        yield Project(provisioner, folder, manager, program, env, prefix)
