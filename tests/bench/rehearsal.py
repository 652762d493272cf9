"""A profile of 20 plugins, against the check of one."""

from functools import partial

from dsh_installcheck.provision.cache.store import default_cache
from tests.support.homes import Home
from tests.support.plugins import HEALTHY, make_tarball
from tests.support.tool import NPM

THROWS = "export function apply() { throw new Error('out of order') }"
# It leaves no name behind, so that only halving finds it.
EXITS = "export function apply() { process.exit(9) }"


def measure(bench):
    one = partial(bench.seconds, "run", bench.plugin, "--host", NPM)
    for label, faults, target in (
        ("20 sound plugins", {}, 2),
        ("two culprits", {6: THROWS, 13: THROWS}, 5),
        ("two culprits that leave no trace", {6: EXITS, 13: EXITS}, None),
    ):
        folder = bench.new_folder()
        plugins = [make_tarball(folder / f"{n}.tgz", f"plugin-{n}", faults.get(n, HEALTHY)) for n in range(20)]
        home = Home(folder / "user", default_cache(), NPM).add(*plugins)
        bench.compare(f"rehearsing {label}", partial(_rehearse, bench, home, faults), one, rounds=3, target=target)


def _rehearse(bench, home, faults):
    ran = bench.tool("rehearse", home.path, "--host", NPM, "--json", codes=(bool(faults),))
    assert sorted(one["plugins"] for one in ran.json["culprits"]) == sorted([f"plugin-{n}"] for n in faults)
    return ran.seconds
