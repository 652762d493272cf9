import shutil
import subprocess

import pytest

from dsh_installcheck.hosts.host import RECIPE, HostRequest
from dsh_installcheck.hosts.provide import provide_host
from dsh_installcheck.provision.cache.store import default_cache
from dsh_installcheck.provision.network.access import installer
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.tools import provide_tools
from tests.support.tool import NPM
from tests.wine.programs import Wine

FOR_WINDOWS = "nodeLinker: hoisted\nsupportedArchitectures: {os: [win32], cpu: [x64]}\n"
MAKES_LINKS = "function healProfilesModuleFallback(installAnchor, home = resolveDshHome()) {"
PROGRAM = "node_modules/@deepseek-ai/dsh/lib/bin.js"
# dsh reaches Node's loader through an addon, whose build for Windows some mirrors lack. This flag also does.
WITH_INTERNALS = """
import { spawnSync } from 'node:child_process'
const words = ['--expose-internals', `${import.meta.dirname}/bin.js`, ...process.argv.slice(2)]
process.exit(spawnSync(process.execPath, words, { stdio: 'inherit' }).status)
"""


@pytest.fixture(scope="session")
def real_dsh(tmp_path_factory):
    """The real release with its packages for Windows, laid out without links, which Wine 8 cannot make."""
    folder, provisioner = tmp_path_factory.mktemp("real"), Provisioner.open(default_cache(), None)
    tools = provide_tools(provisioner)
    host = provide_host(provisioner, tools, HostRequest("npm", NPM))
    shutil.copytree(host.folders[0] / RECIPE, folder, dirs_exist_ok=True)
    with (folder / "pnpm-workspace.yaml").open("a") as settings:
        settings.write(FOR_WINDOWS)
    with installer(provisioner, tools.programs, retries=2) as (_, env):
        install = [tools.pnpm, "install", "--frozen-lockfile", "--ignore-scripts", "--silent"]
        subprocess.run(install, cwd=folder, env=env, check=True)
    return folder / PROGRAM


@pytest.fixture(scope="session")
def imitation(real_dsh, tmp_path_factory):
    """A copy that does not link its packages into the home. A home below the copy finds them all the same."""
    folder = tmp_path_factory.mktemp("copy")
    shutil.copytree(real_dsh.parents[3], folder / "node_modules")
    boot = folder / "node_modules/@deepseek-ai/dsh-app-boot/lib/index.js"
    text = boot.read_text("utf-8")
    assert MAKES_LINKS in text
    boot.write_text(text.replace(MAKES_LINKS, f"{MAKES_LINKS} return"), "utf-8")
    (launcher := (folder / PROGRAM).with_name("launcher.js")).write_text(WITH_INTERNALS)
    return launcher


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def wine(tmp_path, imitation, cache):
    (temporary := imitation.parents[4] / "my temp").mkdir(exist_ok=True)
    return Wine(tmp_path, temporary, cache)
