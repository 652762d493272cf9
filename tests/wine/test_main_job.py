"""The main job with Windows builds of Python, Node and pnpm. Wine is an imitation of Windows."""

import json
import subprocess
import tarfile

from tests.support.plugins import make_plugin, make_tarball
from tests.support.tool import COMMAND, NPM, ROOT
from tests.wine.programs import TOOL, windows

# The second start needs a link to the home.
CHECK = ("--no-use", "--json")
HOLDS = """
import os, subprocess, sys
from dsh_installcheck.system.native import native
from dsh_installcheck.system.scratch import scratch_folder
SWEEP = "from dsh_installcheck.system.scratch import sweep_abandoned; sweep_abandoned()"
with scratch_folder() as folder:
    (deep := native.any_length(folder.joinpath(*["x" * 50] * 7))).mkdir(parents=True)
    (deep / "file").touch()
    os.chmod(deep / "file", 0o400)
    subprocess.run([sys.executable, "-c", SWEEP], check=True)
    print((deep / "file").exists())
print(folder.exists())
"""
ORPHAN = """
import os, pathlib, sys, psutil
from dsh_installcheck.system.process import Command, run
script = "const c = child_process.spawn(process.execPath, ['-e', 'setInterval(() => {}, 99)'], " \
    "{ detached: true, stdio: 'ignore', env: {} }); c.unref(); console.log(c.pid)"
outcome = run(Command(["node", "-e", script], pathlib.Path.cwd(), os.environ, 60, leak_grace=0.1))
print(len(outcome.survivors), psutil.pid_exists(int(outcome.stdout)))
"""


def test_the_real_dsh_cannot_start_because_wine_makes_no_links(wine, real_dsh, tmp_path):
    bare = wine("node.exe", real_dsh, "--profile", "web", "--dump-config", DSH_HOME=tmp_path / "home")

    assert bare.code == 1 and "ENOTSUP" in bare.err and "symlink" in bare.err


def test_all_before_that_runs_and_the_plugin_is_not_blamed(wine, tmp_path):
    """npm's settings, pnpm, packing a folder, and resolving and downloading the host."""
    ran = wine(*TOOL, "run", make_plugin(tmp_path / "my plugin"), "--host", NPM, "--json")

    assert (ran.code, ran.cell["blame"]) == (3, "environment") and "links" in ran.said("cache.unwritable")
    assert ran.cell["plugin"]["sha256"] and ran.steps("provision")["install"]["exit"] == 0


def test_two_runs_at_once_pass_a_sound_plugin_and_fail_a_broken_one(wine, imitation, tmp_path):
    plugins = (
        make_plugin(tmp_path / "sound plugin"),
        make_tarball(tmp_path / "broken.tgz", code="export function apply() { throw new Error('planted') }"),
    )

    started = [wine.start(*TOOL, "run", plugin, "--host", f"path:{windows(imitation)}", *CHECK) for plugin in plugins]
    sound, broken = map(wine.finish, started)

    assert (sound.code, sound.flagged) == (0, {})
    assert (broken.code, broken.cell["blame"]) == (1, "plugin") and "planted" in broken.said("boot.row-failed")
    assert not list(wine.temporary.iterdir())
    for ran in (sound, broken):
        assert not any(part in ran.everything() for part in (b"pytest-", b"my temp", b"my%20temp"))
        on_linux = subprocess.run([*COMMAND, "audit", ran.bundle, "--json"], capture_output=True)
        assert (on_linux.returncode, json.loads(on_linux.stdout)["integrity"]) == (ran.code, "intact")
        assert b"win32" in subprocess.run([*COMMAND, "report", ran.bundle], capture_output=True).stdout


def test_a_bundle_from_linux_audits(wine):
    bundle = ROOT / "tests" / "bundles" / "fe27488" / "failing.tar.gz"
    ran = wine(*TOOL, "audit", bundle, "--json")

    with tarfile.open(bundle) as archive:
        assert len(ran.json["cells"]) == sum(name.endswith("/cell.json") for name in archive.getnames())
    assert all(cell["verdict"] == cell["recorded_verdict"] for cell in ran.json["cells"])


def test_a_live_folder_outlasts_another_runs_sweep_and_goes_with_its_long_and_read_only_files(wine):
    assert wine("python.exe", "-c", HOLDS).out.split() == ["True", "False"]


def test_a_detached_child_is_seen_and_ended(wine):
    assert wine("python.exe", "-c", ORPHAN).out.split() == ["1", "False"]
