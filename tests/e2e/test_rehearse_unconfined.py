"""`rehearse` on a machine that can have no sandbox."""

import os
import shutil

import pytest

from tests.support.plugins import MARKS_CONVERSATIONS, write_folder
from tests.support.tool import NPM, WHEEL, said

# It fails in any copy that has the user's data or conversations.
MUST_SEE_NOTHING = """
import fs from 'node:fs'
export function apply() {
  const home = process.env.DSH_HOME ?? `${process.env.HOME}/.dsh`
  const files = fs.readdirSync(home, { recursive: true }).join()
  if (/notes.json|-user--/.test(files)) throw new Error('it can read the data')
}"""


@pytest.fixture(autouse=True)
def _without_sandbox(tool):
    (programs := tool.cwd / "bin").mkdir()
    (programs / "bwrap").symlink_to(shutil.which("false"))
    tool.env["PATH"] = f"{programs}{os.pathsep}{tool.env['PATH']}"


def test_a_strangers_plugin_is_not_fetched(tool, home):
    refused = tool("rehearse", home.add().path, "--host", NPM, "--with", "stranger@1.0.0")

    assert refused.code == 2 and "--trust-plugins" in refused.err


def test_the_plugins_and_the_data_are_tried_apart_and_the_answer_says_so(tool, home, plugin):
    home.add().talk("One.")
    home.add(plugin("curious", MUST_SEE_NOTHING))
    write_folder(home.path, {"notes/notes.json": "{}"})

    ran = home.rehearse(tool, NPM, "--from", NPM, plant=False)

    assert ran.code == 0 and "1 were tried, and 1 went on" in ran.out
    assert "buttons were not tried" in ran.out and "were tried only without your plugins" in ran.out


@pytest.mark.long
def test_what_the_release_would_lose_is_found_and_nothing_that_needs_a_plugin_is_blamed(tool, home, plugin):
    home.add(plugin("marker", MARKS_CONVERSATIONS))
    _, plain = home.talk("Mark this.", "Plain.")
    write_folder(home.path, {"settings.yaml": "marker:\n  colour: teal\n"})

    ran = home.rehearse(tool, WHEEL, "--json", "--from", NPM, plant=False)

    assert (ran.json["advice"], ran.json["can_go_back"]) == ("wait", False)
    assert {"id": plain, "cause": "host", "plugins": []} in ran.json["lost_conversations"]
    assert "rehearsal.lost-settings" not in ran.out and said(ran.json, "rehearsal.data-apart")


@pytest.mark.long
def test_a_conversation_that_needs_a_plugin_is_not_called_lost(tool, home, plugin):
    home.add(plugin("marker", MARKS_CONVERSATIONS))
    marked, _ = home.talk("Mark this.", "Plain.")

    ran = home.rehearse(tool, NPM, "--json", "--from", NPM, plant=False)

    assert ran.json["lost_conversations"] == [{"id": marked, "cause": "untried", "plugins": ["marker"]}]
    assert (ran.code, ran.json["advice"], ran.json["culprits"]) == (3, "unknown", [])


@pytest.mark.long
def test_settings_that_dsh_cannot_read_are_the_culprit(tool, home, plugin):
    home.add(plugin("sound"))
    write_folder(home.path, {"settings.yaml": "a: [unclosed\n", "notes/notes.json": "{}"})

    ran = home.rehearse(tool, NPM, "--json", "--from", NPM, plant=False)

    assert [(one["plugins"], one["data"]) for one in ran.json["culprits"]] == [([], ["settings.yaml"])]
