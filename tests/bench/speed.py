"""One plugin: the tool against the bare commands."""

import os
import subprocess
import time

from tests.support.plugins import make_tarball
from tests.support.tool import NPM

INSTALL = ("--host", NPM, "--depth", "install")
LATE_WINDOW = 2


def install(bench):
    bench.compare(
        "warm install", lambda: bench.tool("run", bench.plugin, *INSTALL).seconds, bench.bare, rounds=15, target=1.5
    )


def boot(bench):
    def bare_boot(env, added):
        argv = [*bench.dsh, "--profile", "web", "--no-open", "--port", "0"]
        with subprocess.Popen(argv, cwd=env["HOME"], env=env, stdout=subprocess.PIPE) as host:
            assert b"dsh web:" in host.stdout.readline()
            time.sleep(LATE_WINDOW if added else 0)
            host.terminate()

    def tool():
        return bench.tool("run", bench.plugin, "--host", NPM, "--late-window", LATE_WINDOW).seconds

    bench.compare("warm boot", tool, lambda: bench.bare(after_each_dump=bare_boot), rounds=5, target=1.25)


def cells(bench):
    plugins = {f"cell-{n}": make_tarball(bench.folder / f"cell-{n}.tgz", f"cell-{n}") for n in range(20)}

    def tool():
        return bench.tool("run", *plugins.values(), *INSTALL, "--jobs", 2).seconds

    def bare():
        return sum(bench.bare(path, name) for name, path in plugins.items())

    bench.compare("20 warm install cells, 2 jobs", tool, bare, rounds=3, target=0.8, warm=False)


def audit(bench):
    bundle = bench.tool("run", bench.plugin, "--host", NPM, "--json").json["bundle"]
    bench.compare(
        "audit of one boot cell", lambda: bench.tool("audit", bundle).seconds, bench.bare, rounds=15, target=0.4
    )


def cold(bench):
    def tool():
        # Debian's folders alone, so that the toolchain must be fetched as well.
        env = {"DSH_INSTALLCHECK_CACHE": str(bench.new_folder()), "PATH": os.defpath}
        return bench.tool("run", bench.plugin, *INSTALL, env=env).seconds

    def bare():
        prefix, started = bench.new_folder(), time.perf_counter()
        env = bench.bare_environment() | bench.network_environment()
        argv = [
            "npm",
            "install",
            "--global",
            "--ignore-scripts",
            "--no-audit",
            "--prefix",
            prefix,
            f"@deepseek-ai/dsh@{NPM}",
        ]
        subprocess.run(argv, env=env, capture_output=True, check=True)
        return time.perf_counter() - started + bench.bare(dsh=[prefix / "bin" / "dsh"])

    bench.compare("empty cache, toolchain included", tool, bare, rounds=3, target=0.5, warm=False)


def memory(bench):
    def peak(megabytes):
        code = f"""
        export async function apply() {{
          for (let line = 0; line < {megabytes * 1000}; line++)
            await new Promise((done) => process.stderr.write('x'.repeat(999) + '\\n', done))
        }}"""
        plugin = make_tarball(bench.folder / "large.tgz", code=code, extra={"blob": os.urandom(megabytes * 1_000_000)})
        return bench.tool("run", plugin, "--host", NPM).megabytes

    small, large = peak(10), peak(100)
    value = f"{small:.0f} MB, then {large:.0f} MB"
    bench.report(
        "memory, 10 then 100 MB of log and tarball", value, "under 100 MB, and flat", large < min(100, small * 1.1)
    )
