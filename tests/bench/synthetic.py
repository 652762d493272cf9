"""The fleet's commands on synthetic cells: renamed copies of two real ones, which are no evidence."""

import os
import time
from collections import Counter
from contextlib import closing

import msgspec

from dsh_installcheck.bundle.record import CellRecord
from dsh_installcheck.bundle.recorder import read_files
from dsh_installcheck.formats.digests import bytes_digest
from dsh_installcheck.formats.package import read_package
from dsh_installcheck.pipeline.run_folder import Contents, RunFolder
from dsh_installcheck.pipeline.task import Done
from dsh_installcheck.provision.plugins.fetch import PackedPlugin
from tests.support.browser import chromium_page
from tests.support.plugins import make_tarball, plugin_files, tarball
from tests.support.registry import Registry
from tests.support.tool import NPM

SIZES, SHARDS, NAME = (1_500, 15_000), 2, "synthetic-00000"
# Ten times the cells, and a fifth for the machine's noise.
MOST_GROWTH = 12
OPENS_IN = 3
PATCHES = [f"- insert: [{{id: {row}, name: {NAME}}}]" for row in (NAME, "timer")]


def real_cell(bench, patch):
    plugin = make_tarball(bench.folder / "synthetic.tgz", NAME, patch=patch)
    ran = bench.tool("run", plugin, "--host", NPM, "--depth", "install", "--json", codes=(0, 1)).json
    files = read_files(bench.folder / ran["bundle"].removesuffix(".tar.gz"))
    return {
        name: data
        for name, data in files.items()
        if "/" in name and not name.endswith((".tgz", "verdict.json", "statement.json"))
    }


def shard(bench, originals, size, number):
    folder, tarballs = RunFolder(bench.new_folder(), "synthetic"), bench.new_folder()
    for serial in range(number, size, SHARDS):
        name, faulty = f"synthetic-{serial:05}", serial % 5 == 0
        data = tarball(plugin_files(name, patch=PATCHES[faulty].replace(NAME, name)))
        (tarballs / f"{bytes_digest(data)}.tgz").write_bytes(data)
        files = {
            path.replace(NAME, name): content.replace(NAME.encode(), name.encode())
            if path.startswith("cells/")
            else content
            for path, content in originals[faulty].items()
        }
        record = msgspec.json.decode(
            files.pop(next(path for path in files if path.endswith("cell.json"))), type=CellRecord
        )
        record.plugin.sha256 = bytes_digest(data)
        packed = PackedPlugin(record.plugin, contents=read_package(tarballs / f"{record.plugin.sha256}.tgz", name))
        folder.store(Done(record, files), [packed], tarballs)
    return folder.seal(Contents("synthetic", list(folder.results), "synthetic", size, (number + 1, SHARDS))).archive


def browse(page_file):
    """Seconds to open the page, and to search it."""
    with chromium_page() as page:
        started = time.perf_counter()
        page.goto(page_file.rename(page_file.with_suffix(".html")).as_uri())
        opened = time.perf_counter()
        page.fill("#search", "synthetic-01234")
        page.get_by_text("1 / 1", exact=True).wait_for()
        return opened - started, time.perf_counter() - opened


def plan(bench, size):
    """The list holds bare names, so each is looked up."""
    with closing(Registry()) as registry:
        names = [f"synthetic-{serial:05}" for serial in range(size)]
        for name in names:
            registry.publish_library(name, "1.0.0")
        (bench.folder / "plugins.txt").write_text("\n".join(names))
        arguments = ("--plugins", "plugins.txt", "--host", NPM, "--freeze", "plan.json")
        ran = bench.tool("plan", *arguments, env=registry.env)
    assert ran.out.read_text().split() == [f"{name}-1.0.0_on_npm-{NPM}" for name in names]
    return ran


def commands(bench, size):
    def timed(*arguments, codes=(0,)):
        # What the command before left for the disk to do is not this one's cost.
        os.sync()
        return bench.tool(*arguments, codes=codes)

    originals = [real_cell(bench, patch) for patch in PATCHES]
    merged = timed("merge", *(shard(bench, originals, size, number) for number in range(SHARDS)), "--json", codes=(1,))
    assert Counter(cell["verdict"] for cell in merged.json["cells"]) == {"pass": size * 4 // 5, "fail": size // 5}
    bundle = merged.json["bundle"]
    measured = {"merge": merged, "audit": timed("audit", bundle, codes=(1,)), "plan": plan(bench, size)}
    measured["report"] = timed("report", bundle, "--format", "html")
    measured["site"] = timed("report", bundle, "--format", "site", "--out", f"site-{size}")
    # The system may have dropped the large folder from memory by now, and not the small one.
    timed("extract", bundle.removesuffix(".tar.gz"), "synthetic-01234")
    measured["extract"] = timed("extract", bundle.removesuffix(".tar.gz"), "synthetic-01234")
    return measured


def measure(bench):
    few, many = (commands(bench, size) for size in SIZES)
    for command, small, large in zip(few, few.values(), many.values(), strict=True):
        growth = large.seconds / small.seconds
        value = f"{small.seconds:.1f} s, then {large.seconds:.1f} s: x{growth:.1f}, {large.megabytes:.0f} MB"
        label = f"{command}, {SIZES[0]:,} then {SIZES[1]:,} synthetic cells"
        bench.report(label, value, f"at most x{MOST_GROWTH}", growth <= MOST_GROWTH)
    first = bench.folder / f"site-{SIZES[1]}" / "index.html"
    bench.report("the site's first page", f"{first.stat().st_size / 1e6:.2f} MB", "2 MB", first.stat().st_size < 2e6)
    for name, page in (("the one page", many["report"].out), ("the site's first page", first)):
        megabytes = page.stat().st_size / 1e6
        opening, searching = browse(page)
        value = f"opens in {opening:.1f} s, searches in {searching:.2f} s"
        bench.report(f"{name} ({megabytes:.0f} MB) in Chromium", value, f"{OPENS_IN} s", opening < OPENS_IN)
