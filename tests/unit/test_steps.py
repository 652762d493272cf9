"""The operations, the extent and the Boot column all follow from the steps."""

import pytest

from dsh_installcheck.judge.steps import works
from dsh_installcheck.report.wording import boot_label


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


def test_an_older_record_says_what_its_run_could_not_observe(copy_of):
    result = copy_of("ok-plain").judge()

    assert result.verdict == "pass"
    assert result.steps["features"] == "not observed"
