import os
from pathlib import Path

import pytest

from dsh_installcheck.hosts.host import HostRequest
from dsh_installcheck.hosts.provide import provide_host
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.tools import provide_tools
from tests.support.homes import Home
from tests.support.plugins import make_tarball
from tests.support.registry import Registry
from tests.support.tool import NPM, Tool, eventually


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory, worker_id):
    """Cold for each test run, unless DSH_INSTALLCHECK_CACHE names one to keep."""
    base = tmp_path_factory.getbasetemp()
    return Path(os.environ.get("DSH_INSTALLCHECK_CACHE") or (base if worker_id == "master" else base.parent) / "cache")


@pytest.fixture(scope="session")
def real_host(shared_cache):
    """The toolchain and the npm host. They are held, so that no test can prune them."""
    provisioner = Provisioner.open(shared_cache, None)
    tools = provide_tools(provisioner)
    yield tools, provide_host(provisioner, tools, HostRequest("npm", NPM))
    provisioner.entries.clear()


@pytest.fixture
def real_dsh(real_host):
    return real_host[1].program


@pytest.fixture
def tool(tmp_path, short_temporary, shared_cache):
    """Every test also proves that its runs leave no process behind."""
    made = Tool(tmp_path, short_temporary, shared_cache)
    yield made
    eventually(lambda: not made.processes(), seconds=20)


@pytest.fixture
def node_on_path(tool, real_host):
    """So that a run without the shared cache need not fetch Node."""
    tool.env["PATH"] = f"{real_host[0].node.path.parent}{os.pathsep}{tool.env['PATH']}"


@pytest.fixture
def registry(tool, real_host):
    """The tool's registry from here on. The toolchain and the real npm host are in the cache already."""
    server = Registry()
    tool.env |= server.env
    yield server
    server.close()


@pytest.fixture
def empty_cache(tool, real_host, tmp_path):
    """A cache with the toolchain and no host."""
    cache = tmp_path / "cache"
    cache.mkdir()
    for kind in ("node", "pnpm"):
        if (tool.cache / kind).exists():
            (cache / kind).symlink_to(tool.cache / kind)
    tool.use_cache(cache)
    return cache


@pytest.fixture
def home(tool, shared_cache):
    return Home(tool.cwd / "user", shared_cache, NPM)


@pytest.fixture
def plugin(tool):
    return lambda name, *code, **options: make_tarball(tool.cwd / f"{name}.tgz", name, *code, **options)
