"""The places where a plugin wrote."""

import pytest

from dsh_installcheck.checks.footprint.judge import place_of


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
