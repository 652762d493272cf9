"""Record the cases of tests/plugins on real hosts, for the judge's fast tests.

Given the bundles of such runs, it joins those and runs nothing.
"""

import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from dsh_installcheck.audit.bundle import audited
from dsh_installcheck.pipeline.run_folder import Contents, new_run_folder
from tests.support.bundles import RECORDED
from tests.support.cases import PAIRS, arguments
from tests.support.tool import COMMAND, PLUGINS


def run_cases(out):
    def run(name, host):
        words = ["run", PLUGINS / name, *arguments(name), "--host", host, "--jobs", "1", "--out", out]
        subprocess.run([*COMMAND, *words], check=False)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run, *zip(*PAIRS, strict=True)))
    return sorted(out.glob("*.tar.gz"))


def join(bundles, out):
    with new_run_folder(out) as folder:
        for bundle in bundles:
            with audited(bundle) as one:
                folder.adopt(one, one.evidence.index.cells)
        folder.seal(Contents("cases", sorted(folder.results), "cases", len(folder.results)))
    (archive,) = out.glob("*.tar.gz")
    # Its cells are much alike, so xz makes it a fifth of the size.
    with tarfile.open(archive) as source, tarfile.open(RECORDED, "w:xz", preset=9) as target:
        for member in source:
            target.addfile(member, source.extractfile(member))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        join([Path(name) for name in sys.argv[1:]] or run_cases(Path(scratch, "runs")), Path(scratch, "joined"))
