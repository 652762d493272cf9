import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from dsh_installcheck.bundle.folder import Evidence
from tests.support.bundles import RECORDED, unpack

pytest.register_assert_rewrite("tests.support.cases", "tests.support.fleet")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """What the cases in tests/plugins did on real hosts. `nox -s record` makes this record again."""
    return Evidence(unpack(RECORDED, tmp_path_factory.mktemp("recorded")))


@pytest.fixture
def short_temporary():
    """Chromium puts a socket in its temporary folder, and pytest's paths are too long for one."""
    folder = Path(tempfile.mkdtemp(prefix="t")).resolve()
    yield folder
    shutil.rmtree(folder)
