"""300 generated plugins from a registry on loopback, on the real host: locally, in shards and on Dask."""

import os
from contextlib import closing

from tests.support.cluster import dask_cluster
from tests.support.fleet import causes, comparable, publish_fleet
from tests.support.registry import Registry
from tests.support.tool import NPM

SMALL, LARGE = 30, 300


def measure(bench):
    with closing(Registry()) as registry:
        expected = publish_fleet(registry, LARGE)

        def run(count, *more, command="run"):
            (bench.folder / "plugins.txt").write_text("\n".join(list(expected)[:count]))
            selection = ("--plugins", "plugins.txt", "--host", NPM, "--depth", "install", "--json")
            return bench.tool(command, *selection, *more, env=registry.env, codes=(0, 1))

        local = ("--trust-plugins", "--jobs", 2)
        run(2, *local)
        small, large = run(SMALL, *local), run(LARGE, *local)
        right = sum(causes(large.json)[name] == check for name, check in expected.items())
        bench.report("fleet: judged right", f"{right} of {LARGE}", "all", right == LARGE)
        per_cell = small.seconds / SMALL, large.seconds / LARGE
        value = f"{per_cell[0]:.2f} s, then {per_cell[1]:.2f} s"
        bench.report(
            f"fleet: time per cell, {SMALL} then {LARGE}",
            value,
            "within 15%",
            abs(per_cell[1] / per_cell[0] - 1) <= 0.15,
        )
        bench.report("fleet: coordinator's memory", f"{large.megabytes:.0f} MB", "under 200 MB", large.megabytes < 200)
        bench.report("fleet: bundle", f"{(bench.folder / large.json['bundle']).stat().st_size / 1e6:.1f} MB")

        run(LARGE, "--freeze", "plan.json", command="plan")
        frozen = ("run", "--plan", "plan.json", "--json")
        shards = [
            bench.tool(*frozen, *local, "--shard", f"{n}/3", env=registry.env, codes=(0, 1)).json["bundle"]
            for n in (1, 2, 3)
        ]
        others = {"3 shards": bench.tool("merge", *shards, "--json", codes=(1,))}

        # Each worker has a cache of its own, filled from the real registry, since the one on loopback has no dsh.
        workers = [{**os.environ, "DSH_INSTALLCHECK_CACHE": str(bench.new_folder())} for _ in range(2)]
        for env in workers:
            bench.tool("run", bench.plugin, "--host", NPM, "--depth", "install", env=env)
        with dask_cluster(bench.new_folder(), [env | registry.env for env in workers]) as (address, _):
            others["2 Dask workers"] = bench.tool(
                *frozen, "--trust-plugins", "--scheduler", address, env=registry.env, codes=(1,)
            )
        reference = comparable(large.json)
        for name, other in others.items():
            same = sum(reference[id] == cell for id, cell in comparable(other.json).items())
            bench.report(f"fleet: {name} agree with the local run", f"{same} of {LARGE}", "all", same == LARGE)
        peak = others["2 Dask workers"].megabytes
        bench.report("fleet: coordinator's memory with Dask", f"{peak:.0f} MB", "under 200 MB", peak < 200)
