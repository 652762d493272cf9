"""One plugin: the tool against the bare commands."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial

from dsh_installcheck.report.progress import FIRST_RUN
from tests.bench.measure import BASELINE
from tests.support.plugins import make_tarball
from tests.support.tool import NPM, PLUGINS, WHEEL, flagged

INSTALL = ("--host", NPM, "--depth", "install")
LATE_WINDOW = 2


def install(bench):
    bench.compare(
        "warm install", lambda: bench.tool("run", bench.plugin, *INSTALL).seconds, bench.bare, rounds=15, target=1.1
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


def baseline(bench):
    """A change may cost a warm default run a twentieth of its time."""
    arguments = ("run", bench.plugin, "--host", NPM)
    ours, theirs = (partial(bench.seconds, *arguments, env=env) for env in ({}, bench.baseline))
    bench.compare(f"warm default run, against {BASELINE}", ours, theirs, rounds=11, target=1.05)


def features(bench):
    """A plugin with a tool, whose features are called. The target is for a baseline of release 0.4.0."""
    arguments = ("run", PLUGINS / "ok-tool", "--host", NPM)
    ours, theirs = (partial(bench.seconds, *arguments, env=env) for env in ({}, bench.baseline))
    bench.compare(f"warm default run of ok-tool, against {BASELINE}", ours, theirs, rounds=9, target=1.1)


def page(bench):
    arguments = ("run", PLUGINS / "ok-client-tab", "--host", NPM, "--browser")
    ours, theirs = (partial(bench.seconds, *arguments, env=env) for env in ({}, bench.baseline))
    bench.compare(f"warm run of ok-client-tab in a browser, against {BASELINE}", ours, theirs, rounds=3, target=None)


def steady(bench):
    """Ten runs of one healthy plugin beside busy processes."""
    with ExitStack() as stack:
        for _ in range(4):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        arguments = ("run", PLUGINS / "ok-page-confirm-delete", "--host", NPM, "--json")
        cells = [bench.tool(*arguments, codes=(0, 1, 3)).json["cells"][0] for _ in range(10)]
    alike = cells.count(cells[0]) if cells[0]["verdict"] == "pass" else 0
    bench.report("identical passes with a browser half, on a busy machine", f"{alike} of 10", "all", alike == 10)


def calibration(bench):
    """Both specimens' steps, from the first one's start to the last one's end, against the rest of the same run."""
    ran = bench.tool("run", bench.plugin, "--host", NPM, "--json", env=bench.cold_environment())
    folder = bench.folder / ran.json["bundle"].removesuffix(".tar.gz")
    steps = [
        step for journal in folder.glob("controls/*/*/main/journal.json") for step in json.loads(journal.read_bytes())
    ]
    seconds = max(step["started"] + step["seconds"] for step in steps) - min(step["started"] for step in steps)
    share = seconds / (ran.seconds - seconds)
    bench.report(
        "calibration in a cold run",
        f"{seconds:.1f} s / {ran.seconds - seconds:.1f} s = {share:.2f}",
        "at most 0.25",
        share <= 0.25,
    )
    warm = bench.tool("run", bench.plugin, "--host", NPM, env=ran.env)
    assert FIRST_RUN in ran.progress and FIRST_RUN not in warm.progress
    bench.report("calibration in a warm run", "no step")


def crowded(bench):
    """Healthy plugins beside 14 busy processes."""
    plugins = [PLUGINS / name for name in ("ok-plain", "ok-tool", "ok-client", "ok-restartable-web", "ok-own-model")]
    with ExitStack() as stack:
        for _ in range(14):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        cells = bench.tool(
            "run", *plugins, "--host", NPM, "--host", WHEEL, "--jobs", 2, "--json", codes=(0, 1, 3)
        ).json["cells"]
    quiet = [cell for cell in cells if cell["use"]["resume"] == "passed" and not flagged(cell)]
    bench.report(
        "passes without a warning, on a crowded machine", f"{len(quiet)} of {len(cells)}", "all", quiet == cells
    )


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
        return bench.seconds("run", bench.plugin, *INSTALL, env=bench.cold_environment())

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


def first(bench):
    """The first default run of a plugin with a tool, with no cache or toolchain."""

    def seconds(env):
        return bench.seconds("run", PLUGINS / "ok-tool", "--host", NPM, env=env | bench.cold_environment())

    ours, theirs = (partial(seconds, env) for env in ({}, bench.baseline))
    bench.compare(f"first default run, against {BASELINE}", ours, theirs, rounds=3, target=0.75, warm=False)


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
