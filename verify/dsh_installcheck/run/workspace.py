"""A throwaway home for dsh, and the environment of the commands that run in it."""

import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from dsh_installcheck.evidence.recorder import Recorder
from dsh_installcheck.provision.access import user_network
from dsh_installcheck.provision.environment import bare_environment, installer_environment
from dsh_installcheck.provision.host import Host
from dsh_installcheck.provision.network import Network
from dsh_installcheck.provision.plugin import Staged
from dsh_installcheck.provision.supply import Supply
from dsh_installcheck.provision.toolchain import Tools
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.system import linux
from dsh_installcheck.system.process import Command
from dsh_installcheck.system.scratch import scratch_folder

ASSETS = Path(__file__).resolve().with_name("assets")
# Files that an installer may edit only if they exist.
HOME_FILES = (".bashrc", ".profile", ".zshrc", ".gitconfig")


@dataclass(frozen=True)
class Rig:
    """Everything about a cell but the plugin under test. A control runs on the same rig."""

    supply: Supply
    tools: Tools
    host: Host
    scenario: Scenario
    profile: str
    # Holds each staged tarball as SHA256.tgz.
    shelf: Path
    neighbours: Sequence[Staged] = ()
    user_patch: bytes | None = None
    keep: bool = False
    needs_settings: bool = True
    # The commands that enter each kept workspace.
    kept: list[str] = field(default_factory=list)


@dataclass
class Workspace:
    rig: Rig
    root: Path
    recorder: Recorder
    dsh_home: Path
    plugin_has_run: bool = False

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def cwd(self) -> Path:
        return self.root / "cwd"

    @property
    def profile_folder(self) -> Path:
        return self.dsh_home / "profiles" / self.rig.profile

    @property
    def env(self) -> dict[str, str]:
        env = bare_environment(self.home, self.root / "tmp", self.rig.tools.programs)
        return env | {"DSH_HOME": os.fspath(self.dsh_home)}

    @property
    def network(self) -> Network:
        """pnpm obeys settings and runs hooks that it finds in the profile, where a plugin that has run can write."""
        rig = self.rig
        network = user_network(rig.supply) if rig.needs_settings else Network.of_variables()
        self.recorder.hide(literals=network.placeholders)
        strangers_code = self.plugin_has_run or bool(rig.scenario.allow_builds)
        return network.anonymous() if rig.scenario.isolate and strangers_code else network

    def new_folder(self, name: str) -> Path:
        number = len(list(self.root.glob(f"{name}-*")))
        (self.root / f"{name}-{number}").mkdir()
        return self.root / f"{name}-{number}"

    def sandbox(
        self, *, network: bool = False, readable: Sequence[Path] = (), writable: Sequence[Path] = ()
    ) -> list[str]:
        """Nothing, unless the scenario asks for isolation."""
        rig = self.rig
        if not rig.scenario.isolate:
            return []
        programs = [rig.host.folder, rig.tools.pnpm_folder, *rig.tools.node.folders, ASSETS]
        python = [Path(sys.prefix), Path(sys.base_prefix), Path(sys.executable).resolve()]
        certificates = self.network.certificate_paths if network else []
        visible = [*(entry.path for entry in rig.supply.entries), *programs, *python, *certificates, *readable]
        return linux.sandbox(readable=visible, writable=[self.root, *writable], network=network)

    def command(self, argv: Sequence[str], env: dict[str, str] | None = None, *, network: bool = False) -> Command:
        return Command(argv, self.cwd, self.env | (env or {}), self.rig.supply.timeout, self.sandbox(network=network))

    @contextmanager
    def registry_access(self) -> Iterator[dict[str, str]]:
        """The installer's settings. Tokens are in a file, which is gone again before any plugin is loaded."""
        network = self.network
        npmrc = self.home / ".npmrc"
        # A plugin may have left a link here, to have the tokens written somewhere else.
        left_by_plugin = os.path.lexists(npmrc) and npmrc.rename(self.new_folder("aside") / npmrc.name)
        npmrc.write_bytes(network.npmrc)
        try:
            # What the workspace has fetched once needs no credential again.
            known = {"pnpm_config_prefer_offline": "true", "pnpm_config_trust_lockfile": "true"}
            yield installer_environment(network, self.root / "pnpm") | (known if self.plugin_has_run else {})
        finally:
            npmrc.unlink(missing_ok=True)
            if left_by_plugin:
                left_by_plugin.rename(npmrc)

    def write_launcher(self) -> Path:
        """A folder with a `dsh` that runs this workspace's host."""
        folder = self.root / "bin"
        folder.mkdir(exist_ok=True)
        (folder / "dsh").write_text(
            f'#!/bin/sh\nexec {shlex.join(self.rig.host.command(self.rig.tools))} "$@"\n', "utf-8"
        )
        (folder / "dsh").chmod(0o755)
        return folder


@contextmanager
def open_workspace(rig: Rig, *, keep: bool = False) -> Iterator[Workspace]:
    with scratch_folder(keep=keep) as root:
        for name in ("home", "tmp", "cwd", "dsh", "stage"):
            (root / name).mkdir()
        for name in HOME_FILES:
            (root / "home" / name).write_bytes(b"# placeholder\n")
        places = {root: "<workspace>", rig.host.folder: "<host>", rig.tools.node.path: "<node>"}
        redact = rig.supply.machine.including({os.fspath(path): mark for path, mark in places.items()})
        workspace = Workspace(rig, root, Recorder(redact, rig.supply.recorder.announce), root / "dsh")
        if keep:
            rig.kept.append(_write_entrance(workspace))
        yield workspace


def _write_entrance(workspace: Workspace) -> str:
    env = workspace.env | {"pnpm_config_store_dir": os.fspath(workspace.root / "pnpm/store")}
    env["PATH"] = os.pathsep.join([os.fspath(workspace.write_launcher()), env["PATH"]])
    shell = shlex.join(["env", "-i", *(f"{name}={value}" for name, value in env.items())])
    script = workspace.root / "enter.sh"
    script.write_text(f'cd {shlex.quote(os.fspath(workspace.cwd))} && exec {shell} TERM="$TERM" sh "$@"\n', "utf-8")
    return f"sh {shlex.quote(os.fspath(script))}"
