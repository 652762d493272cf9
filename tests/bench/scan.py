"""Reading a plugin's code: against an install, as the code grows, and for a whole catalogue."""

import json
import time
from pathlib import Path

import psutil

from dsh_installcheck.api.reading import read_plugin
from dsh_installcheck.api.scanner_process import SCANNER
from dsh_installcheck.bundle.record import PluginRecord
from dsh_installcheck.formats.package import read_package
from dsh_installcheck.provision.plugins.fetch import PackedPlugin
from tests.support.plugins import make_tarball
from tests.support.tool import NPM, PLUGINS, WHEEL

CATALOGUE, MEMORY_LIMIT = 15_000, 200
CODE = (PLUGINS / "api-member-gone" / "index.js").read_text()
UNIT = (
    "function f{n}(ctx, item) {{ const store = ctx.sessionPersistence,"
    " all = [item, {n}].map((x) => ({{ x, y: x * 2 }}))\n"
    "  if (typeof store.list === 'function' && all.length) return store.list(all, 'text {n}')\n"
    "  for (const {{ x, y }} of all) item += `${{x}} and ${{y}}`\n  return item }}\n"
)


def listed(bench, count):
    folder = bench.new_folder()
    names = [make_tarball(folder / f"{n}.tgz", f"scanned-{n}", CODE).name for n in range(count)]
    (folder / "plugins.txt").write_text("\n".join(names))
    return "--plugins", folder / "plugins.txt"


def per_cell(bench):
    few, many = listed(bench, 20), listed(bench, 200)

    def cell(plugins, count, depth):
        return lambda: bench.seconds("run", *plugins, "--host", NPM, "--depth", depth, "--jobs", 2) / count

    bench.compare(
        "a scan cell, against an install cell",
        cell(many, 200, "scan"),
        cell(few, 20, "install"),
        rounds=3,
        target=0.125,
    )


def growth(bench):
    """Code that is dense with uses, and all reached."""

    def measure(megabytes):
        count = megabytes * 10**6 // (len(UNIT) + 16)
        calls = "".join(f"f{n}(ctx, 1)\n" for n in range(count))
        code = "".join(UNIT.format(n=n) for n in range(count)) + f"export function apply(ctx) {{\n{calls}}}"
        path = make_tarball(bench.folder / "large.tgz", code=code)
        package = read_package(path, "large")
        plugin = PackedPlugin(PluginRecord("large", "1.0.0", "tarball", "", package.sha256), contents=package)
        path.rename(plugin.tarball(bench.folder))
        SCANNER.close()
        started = time.perf_counter()
        reading = json.loads(read_plugin(bench.tools, plugin, bench.folder))
        seconds = time.perf_counter() - started
        assert reading["uses"] and not reading["unread"], reading
        (scanner,) = (child for child in psutil.Process().children() if child.cmdline()[-1].endswith("scan.mjs"))
        status = Path(f"/proc/{scanner.pid}/status").read_text().splitlines()
        return seconds, next(int(line.split()[1]) for line in status if "VmHWM" in line) / 1000

    (fast, small), (slow, large) = measure(2), measure(20)
    SCANNER.close()
    value = f"{fast:.1f} s and {small:.0f} MB, then {slow:.1f} s and {large:.0f} MB"
    bench.report("reading 2 MB, then 20 MB", value, "at most x12, and 1 GB", slow < 12 * fast and large < 1000)


def catalogue(bench):
    ran = bench.tool("run", *listed(bench, CATALOGUE), "--host", WHEEL, "--depth", "scan", "--jobs", 2, "--json")
    assert sum(len(cell["findings"]) for cell in ran.json["cells"]) == CATALOGUE
    value = f"{ran.seconds:.0f} s, {ran.megabytes:.0f} MB"
    bench.report(f"a scan of {CATALOGUE:,} plugins", value, f"under {MEMORY_LIMIT} MB", ran.megabytes < MEMORY_LIMIT)
