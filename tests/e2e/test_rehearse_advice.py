"""The advice in which a rehearsal ends, and how few tries lead to it."""

import json
import sqlite3

import pytest

from tests.support.homes import commands_in, five_plugins
from tests.support.plugins import write_folder
from tests.support.tool import NPM, WHEEL, said

KEEPS_SETTINGS = "export const section = 'note-keeper'\nexport function apply() {}"
STRICT = "export function apply(_ctx, config) { if (config?.mode) throw new Error('no such mode') }"
PATCH = (
    "# Mine.\r\n- id: strict\r\n  config: {mode: planted-mode-3}\r\n- id: sound\r\n  config: {key: planted-key-4}\r\n"
)


@pytest.mark.long
def test_a_setting_without_effect_is_mentioned_and_the_printed_upgrade_works(tool, home, plugin):
    home.add(plugin("sound"))
    home.patch("- id: api-gateway\n  config: {port: 1}\n")

    ran = home.rehearse(tool, WHEEL, "--from", NPM, plant=False)

    assert ran.code == 0 and ran.out.startswith("Upgrade: ")
    assert "* Your setting for api-gateway will have no effect" in ran.out and "line" not in ran.out
    assert home.follow_printed(ran.out).split()[-1] == "0.2.1-rc.2"


@pytest.mark.long
def test_a_file_that_must_change_is_corrected_beside_the_evidence(tool, home, plugin):
    home.add(plugin("strict", STRICT), plugin("sound"))
    home.patch(PATCH, "planted-mode-3", "planted-key-4")

    ran = home.rehearse(tool, None, "--from", NPM, plant=False)

    assert ran.code == 1 and "That happens with your setting for strict." in ran.out
    (copy,) = tool.cwd.glob("out/*.advice/dsh/profiles/web/cordis.patch.yml")
    assert copy.stat().st_mode & 0o077 == 0
    home.follow(commands_in(ran.out))
    kept = b"# Mine.\r\n- id: sound\r\n  config: {key: planted-key-4}\r\n"
    assert (home.path / "profiles/web/cordis.patch.yml").read_bytes() == kept
    assert "strict" not in home.work()["inactive"]


@pytest.mark.long
def test_settings_that_the_upgrade_would_drop_mean_wait(tool, home, plugin):
    home.add(plugin("keeper", KEEPS_SETTINGS))
    write_folder(home.path, {"settings.yaml": "note-keeper:\n  colour: mauve\nlong-gone:\n  size: 3\n"})
    home.secrets.append("mauve")

    ran = home.rehearse(tool, WHEEL, "--from", NPM, plant=False)

    assert ran.code == 3 and ran.out.startswith("Wait: ") and commands_in(ran.out) == []
    assert ran.out.splitlines()[2] == "* This release drops your settings for keeper, and does not tell you."
    assert "drops the settings long-gone" in ran.out
    (bundle,) = tool.cwd.glob("out/*.tar.gz")
    assert "keeper" in said(tool("audit", bundle, "--json").cell, "rehearsal.lost-settings")


@pytest.mark.long
def test_conversations_in_a_database_are_not_passed_over(tool, home, plugin):
    home.add(plugin("sound"))
    with sqlite3.connect(home.path / "sessions.db") as database:
        database.execute("create table sessions (id)")

    ran = home.rehearse(tool, NPM, "--json", "--from", NPM, plant=False)

    assert (ran.code, ran.json["advice"]) == (3, "unknown") and "cannot read" in said(ran.json, "rehearsal.untried")


@pytest.mark.long
def test_no_tour_or_call_is_repeated_whose_answer_is_known(tool, home):
    home.add(*five_plugins(tool.cwd))

    ran = home.rehearse(tool, WHEEL, "--json", "--from", NPM, "--jobs", 2, plant=False)

    assert sorted(one["plugins"] for one in ran.json["culprits"]) == [["plugin-1"], ["plugin-3"]]
    assert ran.json["rest_works"] and ran.json["advice"] == "fix first"
    (note,) = ran.folder.glob("cells/*/rehearsal/rehearsal.json")
    trials = json.loads(note.read_bytes())["trials"]
    toured = [one for one in trials if (note.parent / f"trial-{one['number']}" / "browser").exists()]
    assert [sum(key.startswith("plugin") for key in one["members"]) for one in toured] == [5, 1, 1]
