"""Getting an exact host, and saying why when there is none."""

import json
import shutil
import subprocess

import pytest

from tests.support.plugins import make_tarball
from tests.support.registry import DAY
from tests.support.tool import NPM, WHEEL


@pytest.fixture
def plugin(tmp_path):
    return make_tarball(tmp_path / "plugin.tgz")


def test_a_release_that_is_not_served_names_those_that_are(tool, plugin):
    ran = tool.install(plugin, host="0.0.99-rc.1")

    assert (ran.code, ran.cell["blame"]) == (3, "environment")
    assert "0.0.99-rc.1" in ran.said("host.absent") and NPM in ran.said("host.absent")
    assert "official registry" in ran.cell["findings"][0]["remedy"]
    assert tool("audit", ran.bundle).code == 3


def test_a_wheel_that_is_not_served_names_those_that_are(tool, plugin):
    ran = tool.install(plugin, host="wheel:0.0.99-rc.1")

    assert ran.code == 3
    assert "0.2.1rc2" in ran.said("host.absent")
    assert b"https://" not in ran.read("provision/wheel.stderr").encode()


@pytest.mark.long
def test_todays_install_of_an_old_release_cannot_boot_and_the_drift_is_named(tool, plugin):
    ran = tool.check(plugin, "--resolve", "today", "--no-use")

    assert (ran.code, ran.cell["blame"]) == (3, "host")
    assert "@deepseek-ai/cordis 4.0.1 ->" in ran.said("host.broken")
    assert "cordis-plugin-hmr 1.0.16 ->" in ran.said("host.drift")


def test_a_warm_run_needs_no_network(tool, plugin, real_host):
    assert tool.install(plugin).code == 0

    assert tool.install(plugin, prefix=["bwrap", "--dev-bind", "/", "/", "--unshare-net"]).code == 0


def test_a_host_can_be_a_file(tool, plugin, real_dsh):
    ran = tool.install(plugin, host=f"path:{real_dsh}")

    assert (ran.code, ran.cell["host"]["version"], ran.cell["host"]["source"]) == (0, NPM, "path")


@pytest.mark.parametrize(("major", "version"), [("10", "10.34.10"), ("11", "11.29.1")])
@pytest.mark.long
def test_other_pnpm_majors(tool, plugin, major, version):
    ran = tool.install(plugin, "--pnpm", major)

    assert ran.code == 0
    assert f"pnpm v{version}" in ran.read("main/add.stdout")
    # pnpm 10 only warns about a build script that it did not run.
    assert (
        "install.build-script"
        in tool.install(make_tarball(plugin, scripts={"install": "true"}), "--pnpm", major).flagged
    )


def test_an_old_node_on_path_is_passed_over_and_a_new_one_is_used(tool, plugin, real_host, tmp_path):
    old = tmp_path / "old"
    old.mkdir()
    (old / "node").write_text("#!/bin/sh\necho v20.20.2\n")
    (old / "node").chmod(0o755)
    sources = []
    for folder in (old, real_host[0].node.path.parent):
        ran = tool.install(plugin, env={"PATH": f"{folder}:{tool.env['PATH']}"})
        assert ran.code == 0
        sources.append(json.loads(ran.read("cell.json"))["toolchain"]["node_source"])

    assert sources == ["conda-forge", "PATH"]


# A stand-in release imports the real dsh from another cache, which a sandbox would hide.
TRUST = "--trust-plugins"


@pytest.mark.usefixtures("empty_cache")
class TestReleasesOnLoopback:
    def lock(self, ran):
        return (ran.folder / "hosts" / ran.cell["host"]["digest"] / "pnpm-lock.yaml").read_text()

    def test_the_family_is_held_and_the_rest_is_as_of_its_date(self, tool, registry, real_dsh, plugin):
        for name in ("@deepseek-ai/dsh-base", "helper"):
            registry.publish_library(name, "9.0.0", age=30 * DAY)
            registry.publish_library(name, "9.0.1", age=10 * DAY)
        registry.publish_host("9.0.0", real_dsh, dependencies={"@deepseek-ai/dsh-base": "^9.0.0", "helper": "^9.0.0"})

        released = tool.install(plugin, TRUST, host="v9.0.0")
        today = tool.install(plugin, TRUST, "--resolve", "today", host="latest")

        assert released.code == 0 and "9.0.1" not in self.lock(released)
        assert "helper 9.0.0 -> 9.0.1" in today.said("host.drift")
        assert registry.address.encode() not in released.everything()
        # The archived lock brings the same host back, however the registry has moved on.
        replayed = tool("replay", today.bundle, TRUST, "--json")
        assert (replayed.code, replayed.json["reproduces"], replayed.cell["host"]) == (0, True, today.cell["host"])

    def test_release_day_exempts_deepseeks_packages_alone(self, tool, registry, real_dsh, plugin):
        registry.publish_library("@deepseek-ai/dsh-base", "9.0.0", age=60)
        registry.publish_host("9.0.0", real_dsh, age=60, dependencies={"@deepseek-ai/dsh-base": "^9.0.0"})
        registry.publish_library("fresh-stranger", "1.0.0", age=120)
        registry.publish_host("9.1.0", real_dsh, age=60, dependencies={"fresh-stranger": "1.0.0"})

        good, bad = tool.install(plugin, TRUST, host="9.0.0"), tool.install(plugin, host="9.1.0")

        assert good.code == 0 and "@deepseek-ai/dsh-base@9.0.0" in good.said("host.young")
        assert bad.code == 3 and "fresh-stranger@1.0.0" in bad.said("host.too-young")

    @pytest.mark.parametrize("kind", ["dependencies", "optionalDependencies"])
    def test_a_half_published_release_names_the_missing_package(self, tool, registry, real_dsh, plugin, kind):
        registry.publish_library("@deepseek-ai/dsh-base", "9.0.1")
        registry.publish_host("9.0.0", real_dsh, **{kind: {"@deepseek-ai/dsh-base": "^9.0.0"}})

        ran = tool.install(plugin, host="9.0.0")

        assert (ran.code, ran.cell["blame"]) == (3, "host")
        assert "@deepseek-ai/dsh-base@9.0.0" in ran.said("host.incomplete")

    def test_a_mixed_family_is_refused(self, tool, registry, real_dsh, plugin):
        registry.publish_library("@deepseek-ai/dsh-base", "8.0.0")
        registry.publish_host("9.0.0", real_dsh, dependencies={"alias": "npm:@deepseek-ai/dsh-base@8.0.0"})

        assert "@deepseek-ai/dsh-base@8.0.0" in tool.install(plugin, host="9.0.0").said("host.inexact")

    def test_a_host_that_reports_another_version_is_refused(self, tool, registry, real_dsh, plugin):
        registry.publish_host("9.0.0", real_dsh, says="8.0.0")

        assert "8.0.0" in tool.install(plugin, host="9.0.0").said("host.inexact")

    def test_a_registry_without_publish_times_is_refused(self, tool, registry, real_dsh, plugin):
        registry.publish_host("9.0.0", real_dsh)
        registry.with_times = False

        assert "publish times" in tool.install(plugin, host="9.0.0").said("host.no-times")

    def test_a_host_with_the_wrong_bytes_is_not_cached(self, tool, registry, real_dsh, plugin):
        registry.publish_host("9.0.0", real_dsh)
        registry.fail(".tgz", "wrong-bytes")
        assert "registry.integrity" in tool.install(plugin, host="9.0.0").flagged

        registry.faults.clear()
        assert tool.install(plugin, TRUST, host="9.0.0").code == 0

    def test_ranges_expand_in_npms_order_with_prereleases(self, tool, registry, real_dsh, plugin):
        for version in ("9.1.0", "9.1.0-rc.10", "9.0.0-alpha.1", "9.1.0-rc.2", "9.0.0-rc.1", "10.0.0-rc.1"):
            registry.publish_host(version, real_dsh)

        matrix = tool(
            "plan", plugin, "--host", ">=9.0.0-rc.1 <10.0.0-0", "--host", "latest", "--host", "next?", "--json"
        ).json

        assert [cell["host"] for cell in matrix["include"]] == [
            "9.0.0-rc.1",
            "9.1.0-rc.2",
            "9.1.0-rc.10",
            "9.1.0",
            "10.0.0-rc.1",
        ]
        assert "next" in tool.install(plugin, host="next").said("host.absent")

    @pytest.mark.long
    def test_the_watch_runs_exactly_the_new_release(self, tool, registry, real_dsh, plugin):
        def watch(*since):
            ran = tool.install(
                plugin, TRUST, *(word for earlier in since for word in ("--since", earlier.bundle)), host=">=9.0.0"
            )
            return ran, {cell["host"]["version"]: cell["verdict"] for cell in ran.json["cells"] if not cell["reused"]}

        registry.publish_host("9.0.0", real_dsh)
        first, _ = watch()
        quiet, ran = watch(first)
        assert (quiet.code, ran) == (0, {})

        registry.publish_host("9.1.0", real_dsh, dependencies={"@deepseek-ai/dsh-base": "^9.1.0"})
        half, ran = watch(quiet)
        assert (half.code, ran) == (3, {"9.1.0": "inconclusive"})
        assert tool("diff", quiet.bundle, half.bundle).code == 0

        registry.publish_library("@deepseek-ai/dsh-base", "9.1.0")
        assert (
            tool("plan", plugin, TRUST, "--host", ">=9.0.0", "--depth", "install", "--since", half.bundle).out.count(
                "\n"
            )
            == 1
        )
        whole, ran = watch(half)
        assert (whole.code, ran) == (0, {"9.1.0": "pass"})
        changes = tool("diff", quiet.bundle, whole.bundle, "--json").json
        assert [change["moved"] for change in changes["new"]] == [["dsh 9.0.0 (npm) -> 9.1.0 (npm)"]]
        assert len(changes["unchanged"]) == 1

        make_tarball(plugin, code="export function apply() { /* changed */ }")
        assert watch(whole)[1] == {"9.0.0": "pass", "9.1.0": "pass"}


@pytest.mark.long
@pytest.mark.parametrize("host", [NPM, WHEEL])
def test_no_cache_leaves_the_cache_alone(tool, plugin, tmp_path, node_on_path, host):
    tool.use_cache(tmp_path / "cache")

    ran = tool.install(plugin, "--no-cache", host=host)

    assert ran.code == 0
    assert not tool.cache.exists() and not list(tool.temporary.iterdir())
    assert subprocess.run([shutil.which("sha256sum"), "--quiet", "-c", "SHA256SUMS"], cwd=ran.folder).returncode == 0
