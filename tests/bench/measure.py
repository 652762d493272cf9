"""Timing, memory, and the bare commands that the tool is compared with."""

import compileall
import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.hosts.host import HostRequest
from dsh_installcheck.hosts.provide import provide_host
from dsh_installcheck.provision.cache.store import default_cache
from dsh_installcheck.provision.network.settings import Network
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.tools import provide_tools
from tests.support.plugins import make_tarball
from tests.support.tool import NPM, ROOT

# The commit that the part `baseline` compares the working tree with.
BASELINE = os.environ.get("BENCH_BASELINE", "HEAD")
# The command as installed, which also writes down the peak memory of its own process, children left out.
PROGRAM = """
import os, re, sys
from dsh_installcheck.cli import main
if __name__ == "__main__":
    status = main()
    with open("/proc/self/status") as lines, open(os.environ["PEAK"], "w") as peak:
        peak.write(re.search(r"VmHWM:\\s*(\\d+)", lines.read())[1])
    sys.exit(status)
"""


@dataclass
class Measured:
    seconds: float
    megabytes: float
    out: Path
    progress: str
    env: dict

    @property
    def json(self):
        return json.loads(self.out.read_bytes())


class Bench:
    def __init__(self, folder):
        self.folder, self.missed = folder, False
        # pip does this for an ordinary install, and not for an editable one.
        compileall.compile_dir(ROOT / "verify", quiet=1)
        self._provisioner = Provisioner.open(default_cache(), None)
        self.tools = provide_tools(self._provisioner)
        self.dsh = provide_host(self._provisioner, self.tools, HostRequest("npm", NPM)).command(self.tools)
        self.plugin = make_tarball(folder / "plugin.tgz")
        (folder / "tool.py").write_text(PROGRAM)

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def tool(self, *arguments, env=None, codes=(0,)):
        scratch = self.new_folder()
        with (scratch / "out").open("wb") as out:
            started = time.perf_counter()
            done = subprocess.run(
                [sys.executable, self.folder / "tool.py", *map(str, arguments)],
                cwd=self.folder,
                env={**os.environ, **(env or {}), "PEAK": str(scratch / "peak")},
                stdout=out,
                stderr=subprocess.PIPE,
            )
            seconds = time.perf_counter() - started
        assert done.returncode in codes, done.stderr.decode()[-2000:]
        return Measured(seconds, int((scratch / "peak").read_text()) / 1000, scratch / "out", done.stderr.decode(), env)

    def seconds(self, *arguments, env=None):
        return self.tool(*arguments, env=env).seconds

    def cold_environment(self):
        """An empty cache, and Debian's folders alone, so that the toolchain must be fetched as well."""
        return {"DSH_INSTALLCHECK_CACHE": str(self.new_folder()), "PATH": os.defpath}

    @functools.cached_property
    def baseline(self):
        """The variables that make `tool` run the baseline, from this repository's history."""
        folder = self.new_folder()
        source = subprocess.run(
            ["git", "archive", BASELINE, "verify"], cwd=ROOT, capture_output=True, check=True
        ).stdout
        subprocess.run(["tar", "-x"], cwd=folder, input=source, check=True)
        compileall.compile_dir(folder, quiet=1)
        return {"PYTHONPATH": str(folder / "verify")}

    def bare_environment(self):
        """A throwaway home, and the same Node and pnpm. The store is shared, as a user's is."""
        home = str(self.new_folder())
        path = os.pathsep.join([*map(str, self.tools.programs), os.defpath])
        pnpm = {"pnpm_config_store_dir": str(self.folder / "store"), "pnpm_config_update_notifier": "false"}
        return {"PATH": path, "HOME": home, "DSH_HOME": f"{home}/dsh", "DSH_TELEMETRY_DISABLED": "1", **pnpm}

    def bare(self, plugin=None, name="sample", *, dsh=None, after_each_dump=lambda _env, _added: None):
        """Add, dump, remove, dump, in seconds."""
        env, dsh = self.bare_environment(), dsh or self.dsh
        started = time.perf_counter()
        for verb, subject in (("add", plugin or self.plugin), ("remove", name)):
            for words in (["plugin", "--profile", "web", verb, subject], ["--profile", "web", "--dump-config"]):
                subprocess.run([*dsh, *words], cwd=env["HOME"], env=env, capture_output=True, check=True)
            after_each_dump(env, verb == "add")
        return time.perf_counter() - started

    def network_environment(self):
        return Network.of_variables().env

    def compare(self, label, tool, bare, *, rounds, target, warm=True):
        if warm:
            tool(), bare()
        pairs = [(tool(), bare()) for _ in range(rounds)]
        ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
        self.report(
            label,
            f"{ours:.3g} s / {theirs:.3g} s = {ours / theirs:.2f}",
            f"at most {target}" if target else "",
            not target or ours / theirs <= target,
        )

    def report(self, label, value, target="", met=True):
        self.missed |= not met
        print(f"{label:48} {value:34} {target}{'' if met else '  MISSED'}", flush=True)
