"""What an installer is given to reach the registry."""

import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.provision.environment import bare_environment, installer_environment
from dsh_installcheck.provision.network.settings import Network, ask_npm
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.node import npm_command, provide_node
from dsh_installcheck.system.scratch import scratch_folder


def user_network(provisioner: Provisioner) -> Network:
    """Return the user's network settings. npm is slow to tell them, so it is asked at most once in a run."""
    settings = provisioner.settings
    with settings.lock:
        if settings.network is None:
            settings.network = _ask(provisioner, with_project=settings.trusting)
    provisioner.recorder.hide(literals=settings.network.placeholders)
    return settings.network


@contextmanager
def asking_ahead(provisioner: Provisioner) -> Iterator[None]:
    """Call `user_network` in the background. If that fails, the next caller gets the same error."""
    with ThreadPoolExecutor(1) as thread:
        if provisioner.settings.network is None:
            thread.submit(user_network, provisioner.with_own_journal(quiet=True))
        yield


@contextmanager
def installer(
    provisioner: Provisioner, programs: list[Path], *, retries: int = 0, network: Network | None = None
) -> Iterator[tuple[Path, dict[str, str]]]:
    """An empty folder, and an environment in which npm and pnpm see only `network`, or else the user's settings."""
    network = network or user_network(provisioner)
    with scratch_folder() as folder:
        provisioner.hide(folder, "<scratch>")
        for name in ("home", "tmp", "work"):
            (folder / name).mkdir()
        (folder / "home" / ".npmrc").write_bytes(network.npmrc)
        env = bare_environment(folder / "home", folder / "tmp", programs)
        yield folder / "work", env | installer_environment(network, folder, retries=retries)


def _ask(provisioner: Provisioner, *, with_project: bool) -> Network:
    """Ask npm for the settings. The user's own npm is tried first, since only it knows its global settings."""
    search_path = os.environ.get("PATH", os.defpath)
    if own := shutil.which("npm"):
        with suppress(UnavailableError):
            return ask_npm(os.path.abspath(own), search_path, with_project=with_project)  # noqa: PTH100 - keeps links
    node = provide_node(provisioner)
    (npm,) = npm_command(provisioner, node)
    return ask_npm(npm, os.pathsep.join([os.fspath(node.path.parent), search_path]), with_project=with_project)
