"""A profile of 20 plugins, against the check of one, and a home with many conversations, against one with few."""

import os
import uuid
from functools import partial

import zstandard

from dsh_installcheck.provision.cache.store import default_cache
from dsh_installcheck.rehearsal.sample import read_log
from tests.support.homes import Home, five_plugins
from tests.support.plugins import HEALTHY, make_tarball, write_folder
from tests.support.tool import NPM, WHEEL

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


def culprits(bench):
    """Five plugins, of which two have a broken tool, against the baseline. Release 0.4.0 misses the broken view."""
    folder = bench.new_folder()
    home = Home(folder / "user", default_cache(), NPM).add(*five_plugins(folder, tools=(1, 3), views=()))
    write_folder(home.path, {"notes/notes.json": "{}"})

    def rehearse(env):
        ran = bench.tool("rehearse", home.path, "--host", WHEEL, "--from", NPM, "--json", env=env, codes=(1,))
        assert sorted(one["plugins"] for one in ran.json["culprits"]) == [["plugin-1"], ["plugin-3"]]
        return ran.seconds

    ours, theirs = (partial(rehearse, env) for env in (None, bench.baseline))
    bench.compare("rehearsing five plugins, against the baseline", ours, theirs, rounds=1, target=0.6)


def conversations(bench):
    """Both homes hold copies of one real conversation. The large one also has 5 GB of data, in sparse files."""
    homes = []
    for count in (5000, 20):
        folder = bench.new_folder()
        home = Home(folder / "user", default_cache(), NPM).add(make_tarball(folder / "plugin.tgz"))
        (first,) = home.talk(" ".join(os.urandom(4).hex() for _ in range(2000)))
        (log,) = home.path.glob("sessions/*/*/*.zstd")
        text = read_log(log)
        for _ in range(count - 1):
            (copy := log.parent.with_name(name := f"session-{uuid.uuid4()}")).mkdir()
            header, newline, events = text.replace(first.encode(), name.encode()).partition(b"\n")
            (copy / log.name).write_bytes(zstandard.compress(header + newline) + zstandard.compress(events))
        for number in range(count if count > 20 else 0):
            os.truncate(write_folder(home.path, {f"cache/{number}": ""}) / f"cache/{number}", 2**20)
        homes.append(partial(_with_conversations, bench, home))
    bench.compare("rehearsing 5,000 conversations, against 20", *homes, rounds=3, target=1.5)


def _with_conversations(bench, home):
    ran = bench.tool("rehearse", home.path, "--host", NPM, "--from", NPM, "--json")
    assert ran.json["conversations"] == {"tried": 20, "opened": 20}
    return ran.seconds
