"""`nox -s tests` runs this once every other test has run."""

import os
from pathlib import Path

from dsh_installcheck.judge.catalogue import checks
from tests.support.produced import SETTING


def test_every_check_was_produced_by_some_test():
    produced = set(Path(os.environ[SETTING]).read_text().split())

    assert sorted(checks().keys() - produced) == []
