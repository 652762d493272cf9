"""300 generated plugins from a registry on loopback, on the real host: locally, in shards and on Dask."""

import os
import statistics
from contextlib import closing

from tests.support.cluster import dask_cluster
from tests.support.fleet import causes, comparable, publish_fleet
from tests.support.registry import Registry
from tests.support.tool import NPM

SMALL, LARGE, SHARDS, MEMORY_LIMIT = 30, 300, 3, 200
# Only this scope is served on loopback, so that a worker with an empty cache can still get the real host.
SCOPE = "@fleet"
LOCAL = ("--trust-plugins", "--jobs", 2)


def measure(bench):
    with closing(Registry()) as registry:
        fleet = Fleet(bench, registry)
        reference = fleet.locally()
        fleet.tool("plan", *fleet.selection(LARGE), "--freeze", "plan.json")
        for label, other in ((f"{SHARDS} shards", fleet.in_shards), ("2 Dask workers", fleet.on_dask)):
            cells = comparable(other())
            same = sum(cells.get(id) == cell for id, cell in reference.items())
            bench.report(
                f"fleet: {label} agree with the local run", f"{same} of {len(cells)}", "all", cells == reference
            )
        fleet.with_other_options()


class Fleet:
    def __init__(self, bench, registry):
        self.bench, self.expected = bench, publish_fleet(registry, LARGE, f"{SCOPE}/")
        self.env = {f"npm_config_{SCOPE}:registry": registry.url, "NO_PROXY": "127.0.0.1"}

    def tool(self, *arguments):
        return self.bench.tool(*arguments, "--json", env=self.env, codes=(0, 1))

    def selection(self, count, depth="install"):
        (self.bench.folder / "plugins.txt").write_text("\n".join(list(self.expected)[:count]))
        return "--plugins", "plugins.txt", "--host", NPM, "--depth", depth

    def locally(self):
        def small():
            return [self.tool("run", *self.selection(SMALL), *LOCAL).seconds for _ in range(2)]

        self.tool("run", *self.selection(2), *LOCAL)
        # The machine's speed drifts, so the small run is timed on both sides of the large one.
        before, large, after = small(), self.tool("run", *self.selection(LARGE), *LOCAL), small()
        found, report = causes(large.json), self.bench.report
        right = sum(found[name] == check for name, check in self.expected.items())
        report("fleet: judged right", f"{right} of {LARGE}", "all", right == LARGE)
        first, second = statistics.median(before + after) / SMALL, large.seconds / LARGE
        value = f"{first:.2f} s, then {second:.2f} s: {second / first - 1:+.0%}"
        report(f"fleet: time per cell, {SMALL} then {LARGE}", value, "within 15%", abs(second / first - 1) <= 0.15)
        self.report_memory("local", large)
        report("fleet: bundle", f"{(self.bench.folder / large.json['bundle']).stat().st_size / 1e6:.1f} MB")
        return comparable(large.json)

    def in_shards(self):
        shards = [
            self.tool("run", "--plan", "plan.json", *LOCAL, "--shard", f"{n + 1}/{SHARDS}") for n in range(SHARDS)
        ]
        return self.tool("merge", *(shard.json["bundle"] for shard in shards)).json

    def on_dask(self):
        caches = [self.bench.new_folder() for _ in range(2)]
        workers = [os.environ | self.env | {"DSH_INSTALLCHECK_CACHE": str(cache)} for cache in caches]
        with dask_cluster(self.bench.new_folder(), workers) as (address, _):
            ran = self.tool("run", "--plan", "plan.json", "--trust-plugins", "--scheduler", address)
        folder = self.bench.folder / ran.json["bundle"].removesuffix(".tar.gz")
        installs = len(list(folder.glob("cells/*/provision/install.stdout")))
        self.bench.report("fleet: host installs on 2 empty Dask workers", str(installs), "one each", installs == 2)
        self.bench.report("fleet: time per cell on Dask, installs included", f"{ran.seconds / LARGE:.2f} s")
        self.report_memory("Dask", ran)
        return ran.json

    def with_other_options(self):
        """What a real catalogue is run with, for the estimate in docs/fleets.md."""
        for depth in ("install", "boot"):
            self.tool("run", *self.selection(2, depth), "--isolate", "--jobs", 2)
            ran = self.tool("run", *self.selection(SMALL, depth), "--isolate", "--jobs", 2)
            self.bench.report(f"fleet: time per cell, --isolate --depth {depth}", f"{ran.seconds / SMALL:.2f} s")

    def report_memory(self, label, ran):
        value, target = f"{ran.megabytes:.0f} MB", f"under {MEMORY_LIMIT} MB"
        self.bench.report(f"fleet: coordinator's memory, {label}", value, target, ran.megabytes < MEMORY_LIMIT)
