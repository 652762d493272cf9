"""Run every case on real hosts, and keep the result as tests/bundles/cases.tar.gz."""

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from dsh_installcheck.audit.bundle import audited
from dsh_installcheck.pipeline.run_folder import RunFolder
from dsh_installcheck.provision.cache.store import default_cache
from tests.support.bundles import RECORDED
from tests.support.cases import PAIRS, arguments, assert_right
from tests.support.tool import PLUGINS, Tool


def main():
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        tool = Tool(Path(scratch), Path(tempfile.gettempdir()), default_cache())
        folder = RunFolder(Path(scratch, "joined"), "cases")
        runs = pool.map(lambda pair: tool.check(PLUGINS / pair[0], *arguments(pair[0]), host=pair[1]), PAIRS)
        for (name, host), ran in zip(PAIRS, runs, strict=True):
            assert_right(name, host, ran.cell)
            with audited(ran.bundle) as source:
                folder.adopt(source, source.evidence.index.cells)
        sealed = folder.seal("cases", sorted(folder.results), "cases", len(PAIRS), None)
        shutil.copyfile(sealed.archive, RECORDED)
    print(f"Recorded {len(PAIRS)} cells.")


if __name__ == "__main__":
    main()
