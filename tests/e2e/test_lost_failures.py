"""Faults that a run could overlook, and evidence that it could lose."""

import json
import os
import shutil
import subprocess
import sys
import tarfile

import pytest

from dsh_installcheck.provision.cache.store import Store
from tests.support.plugins import make_plugin, make_tarball, write_folder
from tests.support.tool import NPM, PLUGINS, ROOT, WHEEL

GROUP = (
    "- insert: [{id: box, name: cordis:group, group: true, inject: [sampleAbsent], config: [{id: in, name: sample}]}]"
)


@pytest.mark.long
def test_a_group_that_waits(tool, tmp_path):
    ran = tool.start_only(make_tarball(tmp_path / "p.tgz", patch=GROUP), host=WHEEL)

    assert ran.code == 1 and "box waits for the service sampleAbsent" in ran.said("boot.row-pending")


def test_a_plugin_whose_rows_are_all_disabled_is_not_called_compatible(tool, tmp_path):
    plugin = shutil.copytree(PLUGINS / "row-disabled", tmp_path / "plugin")
    ran = tool.start_only(plugin)

    claims = tool("claims", plugin, ran.bundle, "--write")

    assert (ran.code, ran.cell["operations"]["start"]) == (0, "unknown") and "none of it ran" in claims.out
    assert "dshReleases" not in (plugin / "package.json").read_text()


def test_files_that_a_plugin_deletes_under_dsh_home(tool, tmp_path):
    code = """
    import fs from 'node:fs'
    export function apply(ctx) {
      ctx.effect(() => () => {
        for (const name of ['sessions', 'profiles/bare/pnpm-lock.yaml']) {
          fs.rmSync(`${process.env.DSH_HOME}/${name}`, { recursive: true, force: true })
        }
      })
    }"""

    deleted = tool.start_only(make_tarball(tmp_path / "p.tgz", code=code)).said("removal.deleted")

    assert "DSH_HOME/sessions/" in deleted and "pnpm-lock.yaml" in deleted


def test_the_command_lines_profile_wins_and_an_empty_list_expects_nothing(tool, tmp_path):
    scenario = '[expect]\nrows = ["absent"]\n[[when]]\nhosts = "*"\nprofile = "headless"\nexpect = { rows = [] }'

    ran = tool.scenario(make_tarball(tmp_path / "p.tgz"), scenario, "--depth", "install", "--profile", "bare")

    assert (ran.code, ran.cell["profile"]) == (0, "bare")


def test_a_fault_of_the_tool_keeps_what_was_seen_before_it(tool, tmp_path):
    """The tool is made to fail as it starts `dsh plugin remove`."""
    breaks = "import subprocess\nstart = subprocess.Popen.__init__\n"
    breaks += "def checked(self, argv, *a, **k):\n"
    breaks += "    if 'remove' in argv and 'sample' in argv: raise RuntimeError('made to fail')\n"
    breaks += "    start(self, argv, *a, **k)\nsubprocess.Popen.__init__ = checked\n"
    env = {
        "PYTHONPATH": os.pathsep.join([str(write_folder(tmp_path / "site", {"sitecustomize.py": breaks})), *sys.path])
    }
    clashing = make_tarball(tmp_path / "bad.tgz", patch="- insert: [{id: timer, name: sample}]")

    bad, good = (tool.install(plugin, env=env) for plugin in (clashing, make_tarball(tmp_path / "good.tgz")))

    assert (bad.code, sorted(bad.flagged)) == (1, ["rows.unique", "tool.error"])
    assert (good.code, list(good.flagged), list(good.steps())) == (3, ["tool.error"], ["add", "dump-added"])
    assert [tool("audit", ran.bundle).code for ran in (bad, good)] == [1, 3]


def test_only_a_failed_write_to_the_cache_is_called_so(tmp_path):
    with pytest.raises(FileNotFoundError):
        Store(tmp_path / "cache").entry("host", "key", "a host", lambda _: (tmp_path / "absent").read_bytes())


@pytest.mark.long
def test_a_replay_that_fails_for_another_reason_has_not_reproduced(tool, tmp_path):
    reason = tmp_path / "reason"
    code = f"import fs from 'node:fs'\nthrow new Error(fs.readFileSync({json.dumps(str(reason))}, 'utf8'))"
    reason.write_text("no seat")
    ran = tool.start_only(make_tarball(tmp_path / "p.tgz", code=code), "", "--trust-plugins")
    reason.write_text("no table")

    replayed = tool("replay", ran.bundle, "--json", "--trust-plugins")

    assert (replayed.code, replayed.json["reproduces"]) == (1, False) and "for another reason" in replayed.err


@pytest.mark.long
def test_a_check_that_the_old_run_did_not_have_is_no_difference(tool):
    replayed = tool("replay", ROOT / "tests/bundles/c971329/export-removed.tar.gz", "--json", "--out", "out")

    assert (replayed.code, list(replayed.flagged)) == (0, ["boot.missing-export", "api.load"])


def test_a_local_hosts_digest_covers_what_its_program_loads(tool, tmp_path, real_dsh):
    files = {
        "package.json": '{"name": "local", "type": "module", "dependencies": {"part": "1"}}',
        "bin.js": f"await import('part'); await import({json.dumps(real_dsh.as_uri())})",
        "node_modules/part/package.json": '{"name": "part"}',
    }
    plugin, digests = make_tarball(tmp_path / "p.tgz"), []
    for place, part in (("one", "1"), ("two", "1"), ("two", "2")):
        host = write_folder(tmp_path / place, files | {"node_modules/part/index.js": part})
        digests.append(tool.install(plugin, "--trust-plugins", host=f"path:{host}/bin.js").cell["host"]["digest"])

    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize("out", ["out", "."])
def test_earlier_bundles_are_not_packed(tool, tmp_path, out):
    make_plugin(tmp_path)

    _, ran = (tool.install(".", "--out", out) for _ in range(2))

    with tarfile.open(next(ran.folder.glob("plugins/*"))) as packed:
        assert sorted(packed.getnames()) == ["package/cordis.patch.yml", "package/index.js", "package/package.json"]
    assert ran.code == 0


def test_a_gbk_locale(tool, tmp_path):
    subprocess.run(["localedef", "-f", "GBK", "-i", "zh_CN", tmp_path / "zh_CN.GBK"], check=True)
    gbk, native = {"LOCPATH": str(tmp_path), "LC_ALL": "zh_CN.GBK"}, os.fsdecode("证据".encode("gbk"))
    plugins = [make_tarball(tmp_path / f"{name}.tgz", extra={"说明😀.js": ""}) for name in ("中", native)]
    (tmp_path / "list").write_text("./😀.tgz", "utf-8")

    ran = tool.install(*plugins, "--plugins", "list", "--out", native, "--jobs", "1", env=gbk)

    assert [cell["verdict"] for cell in ran.json["cells"]] == ["pass", "pass", "inconclusive"]
    (bundle,) = (tmp_path / native).glob("*.tar.gz")
    assert ran.json["bundle"].endswith(f"\ufffd/{bundle.name}") and tool("audit", bundle).code == 3
    assert "rename it" in tool("plan", plugins[1], "--host", NPM, "--freeze", "plan.json", env=gbk).err


class TestEveryCheckCanFail:
    def test_what_the_install_shows(self, tool, tmp_path):
        old = make_tarball(tmp_path / "old.tgz", version="0.9.0", patch="- insert: [{id: timer, name: sample}]")

        ran = tool.install(make_tarball(tmp_path / "p.tgz", engines={"dsh": "<0.0.1"}), "--upgrade-from", old)

        assert ran.code == 3 and "timer" in ran.said("upgrade.previous") and "<0.0.1" in ran.said("admission.range")

    def test_a_pnpm_that_is_not_served(self, tool, tmp_path):
        ran = tool.install(make_tarball(tmp_path / "p.tgz"), "--pnpm", "12.999.0")

        assert ran.code == 3 and "12.999.0" in ran.said("toolchain.unavailable")

    def test_a_suite_that_does_not_start_and_a_seam_that_cannot_be_read(self, tool, tmp_path):
        scenario = '[[suite]]\ncommand = ["absent-runner"]\n'
        scenario += '[[seam]]\npackage = "@deepseek-ai/dsh-tools/package.json"\nexport = "name"\n'

        ran = tool.start_only(make_tarball(tmp_path / "p.tgz"), scenario)

        assert (ran.code, sorted(ran.flagged)) == (3, ["seam.unreadable", "suite.unrun"])
