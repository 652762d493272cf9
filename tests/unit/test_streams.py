"""What is printed, and where to."""

import io
import json
import re
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_installcheck.commands.streams import LogSafe
from tests.support.tool import COMMAND

WORKFLOW_COMMAND = re.compile(r"(?:^|[\r\n])\s*::|##\[")
COMMANDS = "first\n::error::one\r  ::add-mask::two\n##[error]three"


@settings(max_examples=500)
@given(st.lists(st.text(":#[ \n\rx", max_size=4), max_size=8))
def test_no_workflow_command_gets_through_in_any_pieces(pieces):
    written = io.StringIO(newline="")

    LogSafe(written).writelines(pieces)

    assert not WORKFLOW_COMMAND.search(written.getvalue())
    assert written.getvalue().replace(" ", "") == "".join(pieces).replace(" ", "")


@pytest.fixture
def commanding(copy_of):
    copy = copy_of("inject-callback-throws")
    copy.edit("main/boot.probe.json", lambda report: report["nested"][0].update(error=COMMANDS))
    (copy.cell / "main/boot.stderr").write_text(COMMANDS)
    return copy.sound()


@pytest.mark.parametrize(
    "arguments", ["audit", "audit --json", "report", "report --format=html", "report --format=junit"]
)
def test_a_plugins_text_is_no_workflow_command_in_any_output(cli, commanding, arguments):
    ran = cli(*arguments.split(), commanding)

    assert "add-mask" in ran.out and not WORKFLOW_COMMAND.search(ran.out + ran.err)
    assert "json" not in arguments or "##[error]three" in json.dumps(ran.json)


def test_an_entrys_name_is_no_workflow_command(cli, copy_of):
    copy = copy_of("ok-plain")
    unusable = {"problems": [{"check": "plugin.unusable", "message": "no"}], "attempts": []}
    copy.edit("cell.json", lambda cell: (cell.update(unusable), cell["plugin"].update(name="::error::x", sha256="")))
    shutil.rmtree(copy.cell / "main")

    out = cli("audit", copy.sound()).out

    assert "error::x" in out and not WORKFLOW_COMMAND.search(out)


@pytest.mark.parametrize("closed", [">&-", "2>&-", ">&- 2>&-"])
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_closed_stream_leaves_the_exit_code_alone(copy_of, closed, options):
    argv = ["sh", "-c", f'exec "$@" {closed}', "sh", *COMMAND, "audit", copy_of("dup-host-id").root, *options]

    done = subprocess.run(argv, capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (1, "")
