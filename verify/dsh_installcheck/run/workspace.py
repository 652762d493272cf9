"""A throwaway home for dsh, and the environment of the commands that run in it."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.private import Private
from dsh_installcheck.bundle.record import Way
from dsh_installcheck.bundle.recorder import Files, Recorder, spelled, write_files
from dsh_installcheck.hosts.host import Host
from dsh_installcheck.provision.environment import bare_environment, installer_environment
from dsh_installcheck.provision.network.access import user_network
from dsh_installcheck.provision.network.settings import Network, preloading, with_node_options
from dsh_installcheck.provision.plugins.fetch import PackedPlugin
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.tools import Tools
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.system.linux import Sandbox
from dsh_installcheck.system.native import native
from dsh_installcheck.system.ports import PORT_IN_OWN_NETWORK, reserved_port
from dsh_installcheck.system.process import Command, Outcome
from dsh_installcheck.system.scratch import scratch_folder

# A sandbox must show this folder, which holds the probe and the programs that wrap a host.
PACKAGE = Path(__file__).resolve().parents[1]
PYTHON = (Path(sys.prefix), Path(sys.base_prefix), Path(sys.executable).resolve())
OFFLINE, REFUSALS_VARIABLE = PACKAGE / "run" / "probe" / "offline.cjs", "DSH_INSTALLCHECK_REFUSED"
# These files are created in HOME, since an installer may edit them only if they exist.
HOME_FILES = (".bashrc", ".profile", ".zshrc", ".gitconfig")
# These files stand for a user's existing data, which a plugin must leave alone.
DSH_HOME_FILES = ("another-plugin/data.txt", "storages/another-plugin.txt", "sessions/.placeholder")


@dataclass(frozen=True)
class Testbed:
    """Everything about a cell but the plugin under test. A control runs on the same testbed."""

    provisioner: Provisioner
    tools: Tools
    host: Host
    scenario: Scenario
    profile: str
    # This folder holds each plugin as SHA256.tgz.
    tarballs: Path
    sandbox: Sandbox | None = None
    # The user's own values, which are taken out of what a workspace records.
    private: Private | None = None
    neighbours: Sequence[PackedPlugin] = ()
    user_patch: bytes | None = None
    keep: bool = False
    needs_settings: bool = True
    # True if leaks are expected or are not judged, so that nothing waits for them to go away.
    skips_waits: bool = False
    # True for the broken specimen's first try, so that nothing waits long for what is known not to come.
    hurries: bool = False
    # False for the specimens, whose views no report shows.
    takes_pictures: bool = True
    # True if the second start keeps DSH_HOME set, for a user who sets it.
    keeps_variable: bool = False
    # True if the scripted model also answers the requests that the home's settings send to another address.
    answers_any_model: bool = False
    # True if Node refuses connections to other machines where there is no sandbox, as on a disposable machine.
    stays_offline: bool = False
    # For a second try, the name of the plugin whose range is overridden, or whose build scripts run without a network.
    exempt: str = ""
    built_offline: str = ""
    # For `only`: the way to the fault that an earlier run found.
    way: Way | None = None
    # Further paths that a sandbox shows, and those among them that it hides.
    readable: Sequence[Path] = ()
    hidden: Sequence[Path] = ()


@dataclass
class Workspace:
    testbed: Testbed
    root: Path
    recorder: Recorder
    dsh_home: Path
    # dsh reads the model's address from the environment that it was started with, so the port is chosen first.
    model_port: int
    plugin_has_run: bool = False

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def cwd(self) -> Path:
        return self.root / "cwd"

    @property
    def stage(self) -> Path:
        """The folder for tarballs and other files that the host is given. It is read-only in a sandbox."""
        return self.root / "stage"

    @property
    def profile_folder(self) -> Path:
        return self.dsh_home / "profiles" / self.testbed.profile

    @property
    def journal(self) -> Journal:
        """What has happened here so far, unredacted."""
        return Journal("", self.recorder.read_unredacted)

    @property
    def pnpm_state(self) -> Path:
        return self.root / "pnpm"

    @property
    def env(self) -> dict[str, str]:
        env = bare_environment(self.home, self.root / "tmp", self.testbed.tools.programs)
        return env | {"DSH_HOME": os.fspath(self.dsh_home)}

    @property
    def network(self) -> Network:
        """The network settings for an installer, without credentials once untrusted code may have run.

        pnpm obeys settings and runs hooks that it finds in the profile, where a plugin that has run can write.
        """
        testbed = self.testbed
        needed = testbed.needs_settings or self.plugin_has_run or testbed.provisioner.settings.network
        network = user_network(testbed.provisioner) if needed else Network.of_variables()
        self.recorder.hide(literals=network.placeholders)
        strangers_code = self.plugin_has_run or bool(testbed.scenario.allow_builds)
        return network.anonymous() if strangers_code and not testbed.provisioner.settings.trusting else network

    def before_plugin_code(self) -> None:
        """Note that plugin code is about to run, and redact the user's credentials, which it could print."""
        self.plugin_has_run = True
        self.recorder.hide(literals=user_network(self.testbed.provisioner).placeholders)

    def new_folder(self, name: str) -> Path:
        number = len(list(self.root.glob(f"{name}-*")))
        (self.root / f"{name}-{number}").mkdir()
        return self.root / f"{name}-{number}"

    def files(self) -> Files:
        """Return the recorded files, redacted for storage."""
        return self.recorder.files()

    def sandbox(
        self,
        *,
        network: bool = False,
        readable: Sequence[Path] = (),
        writable: Sequence[Path] = (),
        hidden: Sequence[Path] = (),
    ) -> list[str]:
        """Return the arguments that put a command into the testbed's sandbox, if it has one."""
        testbed = self.testbed
        if testbed.sandbox is None:
            return []
        network = network or testbed.scenario.network
        programs = [*testbed.provisioner.programs, *testbed.host.folders, *testbed.tools.node.folders, PACKAGE]
        certificates = self.network.certificate_paths if network else []
        return testbed.sandbox.arguments(
            readable=[*programs, testbed.tools.pnpm_folder, *certificates, *testbed.readable, *readable, self.stage],
            writable=[self.root, *writable],
            hidden=[*testbed.hidden, *hidden],
            network=network,
        )

    def command(self, argv: Sequence[str], env: dict[str, str] | None = None, *, network: bool = False) -> Command:
        testbed, variables, refusals = self.testbed, self.env | (env or {}), None
        stays_offline = testbed.stays_offline or testbed.provisioner.disposable
        if stays_offline and not (testbed.sandbox or network or testbed.scenario.network):
            refusals = self.stage / f"refused-{os.urandom(4).hex()}"
            variables = with_node_options(variables, preloading(OFFLINE)) | {REFUSALS_VARIABLE: os.fspath(refusals)}
        sandbox = self.sandbox(network=network)
        return Command(argv, self.cwd, variables, testbed.provisioner.timeout, sandbox, refusals=refusals)

    def run(self, step: str, command: Command, *, installer: bool = False) -> Outcome:
        outcome = self.recorder.run(step, command, installer=installer)
        self.remove_planted_links()
        return outcome

    def remove_planted_links(self) -> None:
        """Replace links that a plugin planted with folders. Outside the sandbox they lead to the user's files."""
        for path in (*self.root.iterdir(), self.dsh_home / "sessions"):
            if native.is_link(path):
                path.unlink()
                path.mkdir()

    @contextmanager
    def registry_access(self) -> Iterator[dict[str, str]]:
        """Yield the installer's environment. Tokens are in a file that is deleted before any plugin is loaded."""
        network = self.network
        npmrc = self.home / ".npmrc"
        # A plugin may have left a link here, to have the tokens written somewhere else.
        left_by_plugin = os.path.lexists(npmrc) and npmrc.rename(self.new_folder("aside") / npmrc.name)
        npmrc.write_bytes(network.npmrc)
        try:
            # What the workspace has fetched once needs no credential again.
            known = {"pnpm_config_prefer_offline": "true", "pnpm_config_trust_lockfile": "true"}
            yield installer_environment(network, self.pnpm_state) | (known if self.plugin_has_run else {})
        finally:
            npmrc.unlink(missing_ok=True)
            if left_by_plugin:
                left_by_plugin.rename(npmrc)

    @contextmanager
    def at_default_place(self) -> Iterator[None]:
        """Link ~/.dsh to this home, for a start without DSH_HOME. A plugin may have made that folder itself."""
        default = self.home / ".dsh"
        places = (
            {default / child.name: child for child in self.dsh_home.iterdir()}
            if default.is_dir() and not native.is_link(default)
            else {default: self.dsh_home}
        )
        links = [link for link in places if not os.path.lexists(link)]
        for link in links:
            (native.link_folder if places[link].is_dir() else Path.symlink_to)(link, places[link])
        try:
            yield
        finally:
            for link in filter(native.is_link, links):
                link.unlink()

    def write_launcher(self) -> Path:
        """Write a `dsh` program that runs this workspace's host, into a folder that holds nothing else."""
        (self.stage / "bin").mkdir(exist_ok=True)
        return native.write_launcher(self.stage / "bin", "dsh", self.testbed.host.command(self.testbed.tools))


@contextmanager
def open_workspace(testbed: Testbed, *, keep: bool = False) -> Iterator[Workspace]:
    has_own_network = testbed.sandbox and not testbed.scenario.network
    choosing = nullcontext(PORT_IN_OWN_NETWORK) if has_own_network else reserved_port()
    with scratch_folder(keep=keep, removed_later=True) as root, choosing as port:
        for name in ("home", "tmp", "cwd", "dsh", "stage"):
            (root / name).mkdir()
        for name in HOME_FILES:
            (root / "home" / name).write_bytes(b"# placeholder\n")
        write_files(root / "dsh", dict.fromkeys(DSH_HOME_FILES, b"placeholder\n"))
        places = {root: "<workspace>", testbed.tools.node.path: "<node>"} | dict.fromkeys(
            testbed.host.folders, "<host>"
        )
        # dsh files sessions under the working folder's path, with dashes for its separators.
        dashed = {re.sub(r"[\\/:]+", "-", os.fspath(root)).strip("-"): "<workspace>"}
        redact = testbed.provisioner.machine.including(spelled(places), dashed)
        workspace = Workspace(testbed, root, Recorder(redact), root / "dsh", port)
        workspace.recorder.hide_private(testbed.private)
        yield workspace
