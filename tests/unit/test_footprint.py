"""The places where a plugin wrote, and what it costs."""

import pytest

from dsh_installcheck.bundle.record import Cost
from dsh_installcheck.checks.footprint.judge import place_of
from dsh_installcheck.report.footprint import cost_sentence


@pytest.mark.parametrize(
    ("path", "place"),
    [
        ("<workspace>/dsh/notes/2026/a.md", "DSH_HOME/notes"),
        ("<workspace>\\home\\.dsh\\notes.json.123.tmp", "DSH_HOME/notes.json"),
        ("DSH_HOME/storages/notes.json", "DSH_HOME/storages/notes.json"),
        ("<workspace>/home/.local/share/notes/a", "HOME/.local/share/notes"),
        ("<workspace>/cwd-17 我的 项目/.notes/a", "CWD/.notes"),
        ("<workspace>/cwd/sample-folder/new-sample", "CWD"),
        ("<workspace>/tmp/notes-x7Yz/a", "TMP"),
        ("<workspace>/dsh", ""),
    ],
)
def test_a_path_is_shortened_to_its_place(path, place):
    assert place_of(path) == place


@pytest.mark.parametrize(("start_ms", "said"), [(1100, ", about 1,100 ms to the start"), (800, ""), (None, "")])
def test_the_costs_make_one_sentence_without_a_delay_that_may_be_chance(copy_of, start_ms, said):
    result = copy_of("ok-tool").judge()
    result.cost = Cost(request_bytes=1200, start_ms=start_ms, memory_mb=2)

    assert cost_sentence(result) == f"It adds 1,200 bytes to each request to the model{said} and about 2 MB of memory."
