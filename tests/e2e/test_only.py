"""`run --only`, as it is printed under a finding."""

import re
import shlex

import pytest

from tests.support.plugins import WITH_FEATURES, make_plugin, write_folder
from tests.support.tool import NPM, PLUGINS

AFTER_ANOTHER = f"""{WITH_FEATURES}let notes
tool('begin', async () => {{ notes = []; return 'begun' }}, {{}})
tool('add', async ({{ text }}) => {{ if (!notes) throw new Error('Call begin first.'); return stored(text) }})
tool('other', async () => 'fine', {{}}) }}"""


def printed_command(ran):
    (command,) = set(re.findall(r"To repeat only this: dsh-installcheck (.*)", ran.out))
    return shlex.split(command)


@pytest.mark.long
def test_the_printed_command_repeats_the_calls_that_led_to_a_fault_and_claims_nothing(tool):
    folder = make_plugin(tool.cwd / "my plugin", code=AFTER_ANOTHER)
    command = printed_command(tool("run", folder, "--host", NPM, "--jobs", 1))

    again = tool(*command, "--json")
    write_folder(folder, {"index.js": AFTER_ANOTHER + "\nconst stored = (text) => `added ${text}`"})
    mended = tool(*command, "--json")

    assert again.code == 1 and "stored is not defined" in again.said("feature.broke")
    assert (mended.code, mended.features, mended.cell["extent"]) == (0, {"tool add": "worked"}, "partial")
    assert tool("audit", mended.bundle).code == 0
    assert tool("claims", folder, mended.bundle, "--write").code == 1
    assert "compatib" not in (folder / "package.json").read_text()


@pytest.mark.long
def test_the_printed_command_repeats_one_press(tool):
    whole = tool("run", PLUGINS / "page-button-throws", "--host", NPM, "--jobs", 1)

    again = tool(*printed_command(whole), "--json")

    assert (again.code, list(again.flagged), again.cell["extent"]) == (1, ["browser.press"], "partial")


@pytest.mark.long
@pytest.mark.parametrize("name", ["absent", '"Absent" in settings.section'])
def test_a_name_that_the_plugin_lacks_is_no_pass(tool, name):
    ran = tool.check(PLUGINS / "ok-client-tab", f"--only={name}")

    assert ran.code == 3 and "bsent" in str(ran.flagged)
