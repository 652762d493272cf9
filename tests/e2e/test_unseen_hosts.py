"""Imitations of dsh after 0.2.1, and hosts on which an instrument cannot work."""

import json
import shutil

import pytest

from tests.support import imitations
from tests.support.imitations import imitation
from tests.support.plugins import make_plugin, make_tarball
from tests.support.tool import PLUGINS, ROOT, WHEEL, flagged, said

CALL = 'expect.call = [{ tool = "sample_echo", arguments = { text = "hi" }, result = "echo:hi" }]'


@pytest.mark.long
def test_batch_calls_no_ctx_root_and_a_newer_node(tool, tmp_path, real_dsh):
    host = imitation(tmp_path / "dsh", real_dsh, imitations.BATCH_CALLS, imitations.NO_ROOT, engines={"node": ">=24.9"})
    code = (PLUGINS / "ok-tool" / "index.js").read_text()
    kinds = {"wrong": code.replace("echo:", "other:"), "broken": "throw new Error('no seat')"}
    others = [make_tarball(tmp_path / f"{name}.tgz", name, text) for name, text in kinds.items()]
    (tmp_path / "s.toml").write_text(f'use = false\nlate-window = 0\nprofile = "bare"\n{CALL}')

    ran = tool.check(PLUGINS / "ok-tool", *others, "--scenario", "s.toml", "--jobs", "1", host=host)

    sound, wrong, broken = ran.json["cells"]
    assert (sound["verdict"], flagged(sound)) == ("pass", {}) and int(sound["node"].split(".")[0]) >= 24
    assert wrong["verdict"] == broken["verdict"] == "fail"
    assert "other:hi" in said(wrong, "expect.call") and "no seat" in said(broken, "boot.row-failed")


def test_a_host_on_which_no_call_works(tool, tmp_path, real_dsh):
    ran = tool.start_only(
        PLUGINS / "ok-tool", CALL, host=imitation(tmp_path / "dsh", real_dsh, imitations.NO_CALL_WORKS)
    )

    assert (ran.code, ran.cell["blame"], list(ran.flagged)) == (3, "tool", ["calibration.failed"])
    assert "tool calls" in ran.said("calibration.failed") and "not the plugin" in ran.said("calibration.failed")
    assert tool("audit", ran.bundle).code == 3


def test_a_probe_that_never_reports_is_not_waited_for(tool, tmp_path, real_dsh):
    host = imitation(tmp_path / "dsh", real_dsh, imitations.IGNORES_OVERLAYS)

    ran = tool.start_only(make_tarball(tmp_path / "p.tgz"), "timeout = 3600", host=host)

    assert (ran.code, ran.cell["blame"]) == (3, "tool") and "never reported" in ran.said("tool.error")


def test_the_tool_can_be_installed_under_a_plugin_whose_range_is_stale(tool, tmp_path):
    """As nox installs it after `init`."""
    plugin = make_plugin(
        tmp_path / "plugin", files=["*.js", "*.yml"], peerDependencies={"@deepseek-ai/dsh-tools": "^0.1.0-rc.6"}
    )
    shutil.copytree(ROOT / "verify", plugin / ".nox" / "site")

    ran = tool.start_only(plugin, host=WHEEL, env={"PYTHONPATH": str(plugin / ".nox" / "site")})

    assert list(ran.flagged) == ["admission.refused"] and "the plugin starts" in ran.said("admission.retry")
    assert json.loads(ran.read("exempt/boot.probe.json"))["phase"] == "observed"
