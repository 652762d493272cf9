"""`nox -s bench [-- PART ...]`. Run it alone on an idle machine. docs/performance.md has the method."""

import sys
import tempfile
from pathlib import Path

from tests.bench import fetching, fleet, live, rehearsal, scan, speed, synthetic, watching
from tests.bench.measure import Bench

PARTS = {
    "install": speed.install,
    "boot": speed.boot,
    "baseline": speed.baseline,
    "features": speed.features,
    "page": speed.page,
    "steady": speed.steady,
    "calibration": speed.calibration,
    "crowded": speed.crowded,
    "cells": speed.cells,
    "audit": speed.audit,
    "memory": speed.memory,
    "cold": speed.cold,
    "first": speed.first,
    "git": fetching.git_entries,
    "scan": scan.per_cell,
    "code": scan.growth,
    "catalogue": scan.catalogue,
    "rehearsal": rehearsal.measure,
    "culprits": rehearsal.culprits,
    "conversations": rehearsal.conversations,
    "tests": live.many_tests,
    "only": live.only,
    "watch": watching.latency,
    "hour": watching.hour,
    "fleet": fleet.measure,
    "synthetic": synthetic.measure,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - PARTS.keys():
        sys.exit(f"Unknown parts: {', '.join(unknown)}. There are: {', '.join(PARTS)}.")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder).resolve())
        for name in sys.argv[1:] or PARTS:
            PARTS[name](bench)
    sys.exit(1 if bench.missed else 0)
