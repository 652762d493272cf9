"""`plan`, `merge`, `audit` and `report` on synthetic cells: renamed copies of two real ones, which are no evidence."""

import time

import msgspec

from dsh_installcheck.evidence.record import CellRecord
from dsh_installcheck.evidence.recorder import read_files
from dsh_installcheck.formats.digests import bytes_digest
from dsh_installcheck.pipeline.run_folder import RunFolder
from dsh_installcheck.pipeline.task import Done
from tests.support.browser import chromium_page
from tests.support.plugins import make_tarball, plugin_files, tarball
from tests.support.tool import NPM

SIZES, SHARDS, NAME = (1_500, 15_000), 2, "synthetic-00000"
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
    folder, shelf = RunFolder(bench.new_folder(), "synthetic"), bench.new_folder()
    for serial in range(number, size, SHARDS):
        name, faulty = f"synthetic-{serial:05}", serial % 5 == 0
        data = tarball(plugin_files(name, patch=PATCHES[faulty].replace(NAME, name)))
        (shelf / f"{bytes_digest(data)}.tgz").write_bytes(data)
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
        folder.store(Done(record, files), shelf)
    return folder.seal("synthetic", list(folder.results), "synthetic", size, (number + 1, SHARDS)).archive


def browse(page_file):
    """Seconds to open the page, and to search it."""
    with chromium_page() as page:
        started = time.perf_counter()
        page.goto(page_file.rename(page_file.with_suffix(".html")).as_uri())
        opened = time.perf_counter()
        page.fill("#search", "synthetic-01234")
        page.get_by_text("1 of 1 shown").wait_for()
        return opened - started, time.perf_counter() - opened


def measure(bench):
    originals = [real_cell(bench, patch) for patch in PATCHES]
    results = {}
    for size in SIZES:
        (bench.folder / "plugins.txt").write_text("".join(f"synthetic-{serial:05}@1.0.0\n" for serial in range(size)))
        shards = [shard(bench, originals, size, number) for number in range(SHARDS)]
        merged = bench.tool("merge", *shards, "--json", codes=(1,))
        bundle = merged.json["bundle"]
        results[size] = {
            "plan": bench.tool("plan", "--plugins", "plugins.txt", "--host", NPM, "--freeze", "plan.json"),
            "merge": merged,
            "audit": bench.tool("audit", bundle, codes=(1,)),
            "report": bench.tool("report", bundle, "--format", "html"),
        }
    for command in results[SIZES[0]]:
        small, large = (results[size][command] for size in SIZES)
        value = f"{small.seconds:.1f} s, then {large.seconds:.1f} s, {large.megabytes:.0f} MB"
        bench.report(
            f"{command}, {SIZES[0]:,} then {SIZES[1]:,} synthetic cells",
            value,
            "linear",
            large.seconds <= 12 * small.seconds,
        )
    page = results[SIZES[1]]["report"].out
    megabytes = page.stat().st_size / 1e6
    opening, searching = browse(page)
    bench.report(
        f"that page ({megabytes:.0f} MB) in Chromium", f"opens in {opening:.1f} s, searches in {searching:.2f} s"
    )
