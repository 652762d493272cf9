"""The topic that docs/development.md adds, in a copy of the source."""

import re
import shutil

import pytest

from tests.support.plugins import make_tarball, write_folder
from tests.support.tool import ROOT


@pytest.mark.long
def test_a_new_topic_is_one_folder_and_one_line(tool, tmp_path):
    source = shutil.copytree(ROOT / "verify" / "dsh_installcheck", tmp_path / "source" / "dsh_installcheck")
    page = (ROOT / "docs" / "development.md").read_text("utf-8")
    files = dict(re.findall(r"```\w+\n(?:#|//) ([\w/.]+)[^\n]*\n(.*?)```", page, re.S))
    last, table = '    "suites",\n', source / "topics.py"
    table.write_text(table.read_text().replace(last, f"{last}    {files.pop('topics.py')}"))
    write_folder(source, files)
    plugin = make_tarball(tmp_path / "p.tgz", code="export function apply() { process.title = 'mine' }")

    ran = tool.start_only(plugin, env={"PYTHONPATH": str(source.parent)})

    assert ran.flagged == {"title.changed": "The process is now called mine."}
