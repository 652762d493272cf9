"""Imitations of dsh 0.1.7 and of releases after 0.2.1, and hosts on which an instrument cannot work."""

import json
import shutil

import pytest

from tests.support import imitations
from tests.support.homes import Home
from tests.support.imitations import imitation
from tests.support.plugins import make_plugin, make_tarball
from tests.support.tool import NPM, PLUGINS, ROOT, WHEEL, flagged, said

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


@pytest.mark.long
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


def uses_in_the_page(tool, name, module, export):
    client = f"""window.__ModuleLoader__.load({{ id: '{name}', factory(require) {{
      const shared = require('@deepseek-ai/dsh-client-ui-{module}')
      return {{ apply() {{ {export} }} }}
    }} }})"""
    dsh = {"bundle": {"patch": "./cordis.patch.yml"}, "client": {"platform": "web"}}
    exports = {".": "./index.js", "./client": "./client.js"}
    return make_tarball(tool.cwd / f"{name}.tgz", name, extra={"client.js": client}, dsh=dsh, exports=exports)


def test_a_scan_reads_wrapped_modules_and_foresees_each_hosts_refusals(tool, tmp_path, real_dsh):
    host = imitation(tmp_path / "dsh", real_dsh, imitations.WRAPS_PAGE_MODULES, imitations.CHECKS_PEERS_ALONE)
    stale = {"peerDependencies": {"@deepseek-ai/dsh-tools": "^9"}}
    manifests = {
        "peers": stale,
        "engine": {"engines": {"dsh": ">=9"}},
        "both": {"engines": {"dsh": "*"}, **stale},
        "workspace": {"peerDependencies": {"@deepseek-ai/dsh-tools": "workspace:^"}},
    }
    ranged = [make_tarball(tmp_path / f"{name}.tgz", name, **manifest) for name, manifest in manifests.items()]
    in_page = [
        uses_in_the_page(tool, "present", "primitives", "shared.Button()"),
        uses_in_the_page(tool, "gone", "primitives", "shared.NoSuchButton()"),
        uses_in_the_page(tool, "hidden", "slots", "shared.anything()"),
        uses_in_the_page(tool, "guarded", "slots", "shared.anything?.()"),
    ]

    def scan(host, *plugins):
        cells = tool.check(*plugins, "--depth", "scan", "--jobs", "1", host=host).json["cells"]
        return [" ".join([cell["verdict"], *(found["check"] for found in cell["findings"])]) for cell in cells]

    refused, admitted = "fail admission.refused", "pass admission.range"
    assert scan(host, *ranged, *in_page) == [
        *(refused, admitted, refused, "pass"),
        *("pass", "pass api.absent", "inconclusive api.unobserved", "pass"),
    ]
    assert scan(WHEEL, *ranged) == [refused, refused, "pass", "pass"]
    assert scan(NPM, *ranged) == [admitted, admitted, "pass", "pass"]


@pytest.mark.long
def test_a_release_that_ignores_the_engine_is_not_claimed(tool, tmp_path, real_dsh):
    host = imitation(tmp_path / "dsh", real_dsh, imitations.CHECKS_PEERS_ALONE)
    plugin = make_plugin(tmp_path / "plugin", engines={"dsh": "*"}, peerDependencies={"@deepseek-ai/dsh-tools": "^9"})

    for depth in ("scan", "install"):
        ran = tool.check(plugin, "--depth", depth, host=host)

        assert list(ran.flagged) == ["admission.refused"]
        assert tool("claims", plugin, ran.bundle, "--json").json["claims"][0]["evidence"] == "incompatible"


@pytest.mark.long
def test_a_row_that_the_loader_rejects_in_a_group(tool, tmp_path, real_dsh):
    host = imitation(tmp_path / "dsh", real_dsh, imitations.VALIDATES_ROWS)
    patch = """
- insert:
    - {id: box, name: 'cordis:group', group: true, config: [{name: sample}, {id: inner, name: sample, disabled: VALUE}]}
    - {id: shut, name: 'cordis:group', group: true, disabled: true, config: [{id: in-shut, name: sample}]}
    - {id: off, name: 'cordis:group', disabled: true, config: [{id: in-off, name: sample}]}
    - {id: emptied, name: 'cordis:group', group: true, config: [{id: replaced, name: sample}]}
- {id: emptied, config: []}
"""
    sound, rejected = (make_tarball(tmp_path / f"{v}.tgz", patch=patch.replace("VALUE", v)) for v in ("false", "0"))

    assert tool.start_only(sound, host=host).flagged == {}
    assert tool.start_only(rejected, host=host).flagged == {"rows.missing": "The row inner is not in the running host."}


@pytest.mark.long
def test_a_plugin_for_another_platform(tool, tmp_path, real_dsh):
    host = imitation(tmp_path / "dsh", real_dsh, imitations.CHECKS_PLATFORMS)
    dsh = {"bundle": {"patch": "./cordis.patch.yml", "platforms": ["win32"]}}
    plugin = make_plugin(tmp_path / "plugin", dsh=dsh)

    for ran in (tool.install(plugin, host=host), tool.start_only(plugin, host=host)):
        assert (ran.code, ran.cell["blame"], list(ran.flagged)) == (3, "environment", ["machine.platform"])
        assert tool("claims", plugin, ran.bundle, "--json").json["claims"] == []

    home = Home(tmp_path / "user", tool.cache, NPM).add(make_tarball(tmp_path / "old.tgz", "installed", dsh=dsh))
    ran = home.rehearse(tool, host, "--with", make_tarball(tmp_path / "new.tgz", "added", dsh=dsh), "--json")
    assert (ran.code, ran.json["culprits"]) == (3, [])
    assert "installed is for another platform" in ran.out and "added is for another platform" in ran.out
