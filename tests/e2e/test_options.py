"""The options that no test of a single feature needs. tests/afterwards checks that none is left out."""

import json

import pytest

from tests.support.homes import Home
from tests.support.plugins import make_tarball
from tests.support.tool import NPM


def test_every_option_of_a_plan_reaches_the_frozen_file(tool, tmp_path):
    plugin, neighbour, old = (
        make_tarball(tmp_path / f"{name}-{version}.tgz", name, version=version)
        for name, version in (("sample", "2.0.0"), ("neighbour", "1.0.0"), ("sample", "1.0.0"))
    )
    (tmp_path / "user.yml").write_text("[]")
    (tmp_path / "named.toml").write_text('name = "named"')
    valued = {"profile": "tui", "resolve": "today", "pnpm": "11.29.1", "repeat": 2, "fail-on": "warning"}
    valued |= {"timeout": 77, "late-window": 5}
    switches = ["build", "isolate", "trust-plugins", "network", "no-cache"]

    ran = tool(
        *("plan", plugin, "--host", NPM, "--node", "22", "--scenario", "named.toml", "--freeze", "plan.json"),
        *("--with", neighbour, "--upgrade-from", old, "--user-patch", "user.yml", "--no-use"),
        *("--no-browser", "--no-features"),
        *(f"--{name}={value}" for name, value in valued.items()),
        *(f"--{name}" for name in switches),
    )

    assert ran.code == 0, ran.err
    plan = json.loads((tmp_path / "plan.json").read_bytes())
    assert (
        valued | dict.fromkeys(switches, True) | {"use": False, "browser": False, "features": False, "name": "named"}
    ).items() <= plan["scenario"].items()
    assert [plan["neighbours"][0]["name"], plan["previous"]["version"]] == ["neighbour", "1.0.0"]
    assert [cell["node"] for cell in plan["cells"]] == ["22"] and plan["scenario"]["user-patch"].endswith("user.yml")


def test_a_warning_can_fail_a_cell_whose_tarball_is_kept_and_which_is_not_planned_again(tool, tmp_path):
    plugin = make_tarball(tmp_path / "p.tgz", patch="- insert: [{id: sample, name: sample}]\n- {id: gone, config: {}}")
    options = ("--depth", "install", "--fail-on", "warning", "--node", "22")

    ran = tool.check(plugin, *options, "--shard", "1/1", "--pack-destination", "packed")

    assert ran.code == 1 and "gone" in ran.said("rows.patch-target") and ran.cell["node"].startswith("22.")
    assert (tmp_path / "packed" / "sample-1.0.0.tgz").read_bytes() == plugin.read_bytes()
    again = [tool("plan", plugin, "--host", NPM, *options, *since).out for since in ([], ["--since", ran.bundle])]
    assert again == [f"{ran.cell['id']}\n", ""]


@pytest.mark.usefixtures("node_on_path")
def test_a_run_without_the_cache_leaves_it_alone(tool, real_dsh, tmp_path):
    tool.use_cache(tmp_path / "cache")

    ran = tool.install(make_tarball(tmp_path / "p.tgz"), "--no-cache", host=f"path:{real_dsh}")

    assert ran.code == 0 and not tool.cache.exists() and not list(tool.temporary.iterdir())


@pytest.mark.long
def test_a_rehearsal_that_trusts_its_plugins_runs_them_outside_the_sandbox(tool, shared_cache, tmp_path):
    mark = tmp_path / "reached"
    code = f"import fs from 'node:fs'\nexport function apply() {{ fs.writeFileSync({json.dumps(str(mark))}, '') }}"
    home = Home(tmp_path / "user", shared_cache, NPM).add(make_tarball(tmp_path / "p.tgz", code=code))

    ran = home.rehearse(tool, NPM, "--trust-plugins", "--profile", "web", "--from", NPM, "--timeout", "300", "--json")

    assert (ran.code, ran.json["profile"]) == (0, "web") and mark.exists()
