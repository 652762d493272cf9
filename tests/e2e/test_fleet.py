"""A small catalogue: locally, in shards and on a cluster."""

import json
import signal

import pytest

from dsh_installcheck.provision.provisioner import FETCHES_AT_ONCE
from tests.support.cluster import dask_cluster
from tests.support.fleet import causes, comparable, publish_fleet
from tests.support.plugins import make_tarball, plugin_files
from tests.support.tool import NPM, WHEEL, eventually, said, wait_for_line

FLEET = ("--plugins", "plugins.txt", "--host", NPM, "--depth", "install")


@pytest.fixture
def size():
    return 10


@pytest.fixture
def expected(registry, tmp_path, size):
    published = publish_fleet(registry, size)
    (tmp_path / "plugins.txt").write_text(
        "\ufeff# catalogue\r\n\r\n" + "".join(f" {name}  # why\r\n" for name in published), "utf-8"
    )
    return published


def busy_workers(tool):
    """The ids of the processes that have just started a `dsh plugin add`."""
    adding = [found.info for found in tool.processes() if {"plugin", "add"} <= set(found.info["cmdline"] or [])]
    return [info["ppid"] for info in adding]


@pytest.mark.parametrize("size", [6])
@pytest.mark.long
def test_local_sharded_and_cluster_runs_agree(tool, registry, expected, tmp_path, shared_cache):
    local = tool("run", *FLEET, "--json")
    assert (local.code, causes(local.json)) == (1, expected)
    shared = ("hosts/*", "controls/*/journal.json", "controls/*/surface.json", "controls/*")
    assert [len(list(local.folder.glob(pattern))) for pattern in shared] == [1, 1, 1, 2]

    assert tool("plan", *FLEET, "--freeze", "plan.json").code == 0
    registry.publish(plugin_files("fleet-0-healthy", version="3.0.0"))
    shards = [
        tool("run", "--plan", "plan.json", "--shard", f"{n}/3", "--trust-plugins", "--json").bundle for n in (1, 2, 3)
    ]
    merged = tool("merge", *shards, "--json")
    assert comparable(merged.json) == comparable(local.json)
    assert tool("audit", merged.bundle).code == 1
    for bundles, complaint in (
        (shards[:2], "3/3"),
        ([*shards, shards[0]], "duplicate"),
        ([shards[0], local.bundle], "another plan"),
    ):
        refused = tool("merge", *bundles)
        assert refused.code == 2 and complaint in refused.err

    one = tool("extract", merged.bundle, "fleet-1-duplicate", "--json")
    assert tool("audit", one.bundle, "--json").cell["plugin"]["name"] == "fleet-1-duplicate"
    assert len(list((one.folder / "plugins").iterdir())) == 1

    # Each worker has a cache of its own. The loopback registry has no dsh, so each starts with the real one in it.
    caches = [tmp_path / f"cache-{n}" for n in (1, 2)]
    for cache in caches:
        cache.mkdir()
        for kind in ("node", "pnpm", "host"):
            (cache / kind).symlink_to(shared_cache / kind)
    environments = [tool.env | {"DSH_INSTALLCHECK_CACHE": str(cache)} for cache in caches]
    with dask_cluster(tmp_path, environments) as (address, workers):
        process = tool.start("run", "--plan", "plan.json", "--trust-plugins", "--scheduler", address, "--json")
        eventually(lambda: list(caches[0].glob("control/*.json")) and workers[0].pid in busy_workers(tool))
        workers[0].kill()
        cluster = tool.finish(process)
    assert comparable(cluster.json) == comparable(local.json)
    assert any("worker was lost" in found["message"] for cell in cluster.json["cells"] for found in cell["findings"])
    for cache in caches:
        labels = [json.loads(pointer.read_bytes())["label"] for pointer in cache.glob("control/*.json")]
        assert sorted(label.split()[0] for label in labels) == ["install", "surface"]


def test_a_scheduler_without_workers_and_its_loss_are_each_one_sentence(tool, tmp_path):
    with dask_cluster(tmp_path, []) as (address, _):
        process = tool.start("run", make_tarball(tmp_path / "p.tgz"), "--host", NPM, "--scheduler", address)
        wait_for_line(process, "no worker yet")

    ran = tool.finish(process)

    assert (ran.code, ran.err.count("\n")) == (3, 1) and "scheduler was lost" in ran.err


@pytest.mark.long
def test_a_stalled_download_holds_up_no_other_and_a_killed_run_continues(tool, registry, expected):
    arguments = ("run", *FLEET, "--trust-plugins", "--json", "--jobs", "2")
    registry.fail("/fleet-0-healthy/-/", "stall")
    process = tool.start(*arguments)
    wait_for_line(process, "[5/10")
    process.send_signal(signal.SIGKILL)
    tool.finish(process)
    assert sum("/fleet-0-healthy/-/" in path for path in registry.requests) == 1

    # What was finished outlasts a run during an outage, and a new version of one of the plugins.
    registry.fail("/", 403)
    assert tool(*arguments).code == 3
    registry.faults.clear()
    registry.requests.clear()
    registry.publish(plugin_files("fleet-2-grouped", version="3.0.0"))
    ran = tool(*arguments)

    assert causes(ran.json) == expected
    reused = [cell["plugin"]["name"] for cell in ran.json["cells"] if cell["reused"]]
    assert len(reused) >= 4 and not {"fleet-0-healthy", "fleet-2-grouped"} & set(reused)
    assert not [path for path in registry.requests for name in reused if f"/{name}/-/" in path]
    assert " left." in ran.err and tool("audit", ran.bundle).code == 1


@pytest.mark.parametrize("stalled", ["/fleet-", ".tgz"])
def test_ctrl_c_ends_lookups_and_downloads_that_stall(tool, registry, expected, stalled):
    registry.fail(stalled, "stall")
    process = tool.start("run", *FLEET, "--trust-plugins", "--jobs", "2")
    eventually(lambda: sum(stalled in path for path in registry.requests) >= FETCHES_AT_ONCE)

    process.send_signal(signal.SIGINT)

    assert (tool.finish(process).code, list(tool.temporary.iterdir())) == (130, [])
    assert sum(stalled in path for path in registry.requests) == FETCHES_AT_ONCE


@pytest.mark.long
def test_a_plugin_that_kills_its_worker_costs_its_neighbour_only_retries(tool, tmp_path):
    killer = make_tarball(tmp_path / "killer.tgz", "killer", "process.kill(process.ppid, 'SIGKILL')")
    sample = make_tarball(tmp_path / "sample.tgz")

    ran = tool(
        "run",
        killer,
        sample,
        "--trust-plugins",
        "--host",
        NPM,
        "--no-use",
        "--profile",
        "bare",
        "--jobs",
        "2",
        "--json",
    )

    lost, innocent = ran.json["cells"]
    assert (lost["blame"], innocent["verdict"]) == ("tool", "pass")
    assert "lost its worker 3 times" in said(lost, "tool.error") and said(lost, "tool.rerun").count("was lost") == 2


def test_a_killed_local_worker_costs_its_cell_one_retry_and_leaves_no_host(tool, tmp_path):
    waits = "export async function apply() { await new Promise((done) => setTimeout(done, 2000)) }"
    plugins = [make_tarball(tmp_path / f"{name}.tgz", name, waits) for name in "ab"]
    process = tool.start("run", *plugins, "--host", NPM, "--no-use", "--profile", "bare", "--jobs", "2", "--json")

    # The oldest is the sandbox that the worker started.
    hosts = eventually(lambda: [found for found in tool.processes() if "--patch" in (found.info["cmdline"] or [])])
    hosts[0].parent().kill()
    ran = tool.finish(process)

    assert (ran.code, tool("audit", ran.bundle).code) == (0, 0)
    assert any("worker was lost" in found["message"] for cell in ran.json["cells"] for found in cell["findings"])


def test_a_bad_entry_is_that_entrys_result(tool, registry, tmp_path):
    registry.publish(plugin_files())
    (tmp_path / "corrupt.tgz").write_bytes(b"not a tarball")
    gone = make_tarball(tmp_path / "gone.tgz", "gone")
    bad = ["./absent", "corrupt.tgz", "gone.tgz", "never-published", "$(touch pwned) <b>", "--help", "~nobody-here/x"]
    (tmp_path / "plugins.txt").write_text("\n".join([*bad, "./" + "x" * 5000, "sample"]))
    assert tool("plan", *FLEET, "--freeze", "plan.json").code == 0
    gone.unlink()

    ran = tool("run", "--plan", "plan.json", "--trust-plugins", "--json")

    assert (ran.code, [cell["verdict"] for cell in ran.json["cells"]]) == (3, ["inconclusive"] * 8 + ["pass"])
    assert "gone.tgz" in said(ran.json["cells"][2], "plugin.unusable")
    assert str(tmp_path).encode() not in ran.everything() and not (tmp_path / "pwned").exists()


def test_each_host_gets_the_newest_version_of_an_index_that_admits_it(tool):
    def listed(name, **ranges):
        versions = [
            {"version": f"{major[1:]}.0.0", "source": {"type": "npm"}, "engines": {"dsh": wanted}}
            for major, wanted in ranges.items()
        ]
        return {"name": name, "versions": versions}

    plugins = [listed("ported", v1="*", v3=">=0.2.0", v2="<0.2.0-0"), listed("ahead", v1=">=9", v2=">=9")]
    (tool.cwd / "index.json").write_text(json.dumps({"format": 1, "plugins": plugins}))

    ran = tool("plan", "--plugins", "index.json", "--host", NPM, "--host", WHEEL, "--json")

    assert [cell["plugin"] for cell in ran.json["include"]] == ["ported@2.0.0", "ported@3.0.0", *["ahead@2.0.0"] * 2]
