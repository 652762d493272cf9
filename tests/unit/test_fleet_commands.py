"""Frozen plans, `extract`, `merge`, `cache` and the time left, none of which needs a host."""

import json
import shutil

import pytest

from dsh_installcheck.provision.cache.store import Store
from dsh_installcheck.report.wording import duration
from tests.support.bundles import cell_id, copy_cells, edit_json, rejudge
from tests.support.tool import NPM, WHEEL


@pytest.mark.parametrize(
    "change",
    [
        lambda plan: plan["cells"].clear(),
        lambda plan: plan["cells"][0].update(id="../outside"),
        lambda plan: plan["cells"][1].update(id=plan["cells"][0]["id"].upper()),
    ],
)
def test_a_frozen_plan_without_usable_cells_is_refused(cli, tmp_path, change):
    assert cli("plan", "one@1.0.0", "two@1.0.0", "--host", NPM, "--freeze", "plan.json").code == 0
    edit_json(tmp_path / "plan.json", change)

    ran = cli("run", "--plan", "plan.json", "--trust-plugins")

    assert ran.code == 2 and "distinct ids" in ran.err


def test_shards_split_a_plan_and_a_cell_keeps_its_shard_when_the_list_grows(cli, tmp_path):
    def shards(count):
        (tmp_path / "plugins.txt").write_text("".join(f"plugin-{n}@1.0.0\n" for n in range(count)))
        plans = (cli("plan", "--plugins", "plugins.txt", "--host", NPM, "--shard", f"{n}/3") for n in (1, 2, 3))
        return [ran.out.splitlines() for ran in plans]

    before, after = shards(30), shards(60)

    assert [sum(map(len, split)) for split in (before, after)] == [30, 60]
    assert all(old and old == new[: len(old)] for old, new in zip(before, after, strict=True))


def test_a_frozen_plan_keeps_the_one_feature_to_try(cli, tmp_path):
    assert cli("plan", "one@1.0.0", "--host", NPM, "--only", "count", "--freeze", "plan.json").code == 0

    assert json.loads((tmp_path / "plan.json").read_bytes())["scenario"]["only"] == "count"


def test_extract_takes_one_plugins_cells_and_refuses_damage_anywhere(cli, recorded, tmp_path):
    own = [cell_id(recorded, "export-removed", host) for host in (NPM, WHEEL)]
    other = cell_id(recorded, "ok-plain", NPM)
    bundle = copy_cells(recorded, [*own, other], tmp_path / "fleet")

    ran = cli("extract", bundle, "sample-export-removed", "--json", "--out", "evidence/own")

    assert (ran.code, [cell["id"] for cell in cli("audit", ran.bundle, "--json").json["cells"]]) == (1, own)
    assert b"ok-plain" not in ran.everything() and ran.bundle.parent.name == "own"
    assert cli("extract", bundle, "sample-export").code == 2
    shutil.rmtree(tmp_path / "evidence")
    (bundle / "cells" / other / "main" / "journal.json").write_text(json.dumps([]))
    assert cli("extract", bundle, "sample-export-removed").code == 4 and not (tmp_path / "evidence").exists()


def test_merge_joins_all_shards_and_keeps_a_failure(cli, recorded, tmp_path):
    ids = [cell_id(recorded, name, NPM) for name in ("dup-host-id", "ok-plain")]
    shards = [copy_cells(recorded, [id], tmp_path / id) for id in ids]
    for number, shard in enumerate(shards, 1):
        edit_json(shard / "bundle.json", lambda index, place=(number, 2): index.update(planned=2, shard=place))
        rejudge(shard)

    ran = cli("merge", *shards, "--out", "joined", "--json")

    assert (ran.code, [cell["id"] for cell in ran.json["cells"]], ran.bundle.parent.name) == (1, ids, "joined")
    assert cli("audit", ran.bundle).code == 1
    assert "Shards not given: 2/2" in cli("merge", shards[0]).err
    assert "duplicate" in cli("merge", *shards, shards[0]).err


def test_prune_leaves_what_was_used_lately(cli, tmp_path):
    Store(tmp_path / "cache").entry("host", "key", "a host", lambda _folder: {})

    assert cli("cache", "prune", "--older-than", "1", "--json").json["removed"] == []
    assert cli("cache", "prune", "--json").json["removed"] == ["a host"]


def test_the_time_left_is_in_a_unit_that_suits_it():
    assert [duration(seconds) for seconds in (7.4, 99, 150.1, 3590, 14_700)] == [
        *("7.4 s", "99 s", "3 min"),
        *("1 h 0 min", "4 h 5 min"),
    ]
