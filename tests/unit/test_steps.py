"""The operations, the extent and the Boot column all follow from the steps."""

import pytest

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.judge.steps import works
from dsh_installcheck.judge.verdict import judge_cell
from dsh_installcheck.report.wording import boot_label
from tests.support.bundles import unpack
from tests.support.tool import ROOT


@pytest.mark.parametrize(
    ("case", "install", "start", "boot"),
    [
        ("ok-plain", "passed", "passed", "started"),
        ("host-copy", "failed", "passed", "started"),
        ("no-bundle-field", "failed", "failed", "failed"),
        ("late-crash", "passed", "failed", "failed"),
    ],
)
def test_the_steps_the_operations_and_the_boot_column_agree(copy_of, case, install, start, boot):
    result = copy_of(case).judge()

    assert (result.steps["install"], result.steps["start"]) == (install, start)
    assert (result.operations["install"], result.operations["start"]) == (install, start)
    assert boot_label(result) == boot


def test_a_pass_works_only_if_the_plugin_was_started(copy_of):
    started, shallow = copy_of("ok-plain"), copy_of("ok-plain")
    shallow.make_shallow()

    assert works(started.judge())
    assert shallow.judge().extent == "install only"
    assert not works(shallow.judge())


def test_an_older_record_says_what_its_run_could_not_observe(tmp_path):
    evidence = Evidence(unpack(ROOT / "tests/bundles/fe27488/passing.tar.gz", tmp_path))

    result = judge_cell(evidence, evidence.index.cells[0])

    assert result.verdict == "pass"
    assert result.steps["features"] == "not observed"
