"""The judge of a scenario's turns, over the published evidence of the example with one fact changed."""

import shutil

import msgspec
import pytest

from dsh_installcheck.bundle.folder import Evidence
from tests.support.bundles import edit_json, unpack
from tests.support.cell_copy import Copy
from tests.support.tool import NPM, ROOT, flagged, said

FAILED = {"ended": "error", "error": "Error: no seat", "code": "UNKNOWN"}


def copy_from(bundle, tmp_path):
    root = unpack(bundle, tmp_path)
    return Copy(root, next(id for id in Evidence(root).index.cells if id.endswith(NPM)))


@pytest.fixture
def example(tmp_path):
    """With the folders of the plugin's journal and of the turns' control."""
    copy = copy_from(*(ROOT / "evidence").glob("*.tar.gz"), tmp_path)
    return copy, copy.cell / "main", copy.root / Evidence(copy.root).cell(copy.id).attempts[0].controls["turns"]


def change_turn(journal, step, **fields):
    edit_json(journal / f"{step}.probe.json", lambda report: report["script"]["turns"][0].update(fields))


def judged(copy):
    return msgspec.to_builtins(copy.judge())


def test_a_turn_that_fails_is_the_plugins_fault_unless_it_fails_in_the_control_too(example):
    copy, main, control = example

    change_turn(main, "boot", **FAILED)
    assert flagged(judged(copy)) == {"turn.failed": "Turn 1 failed: Error: no seat"}

    change_turn(control, "boot", **FAILED)
    assert (list(flagged(judged(copy))), copy.judge().verdict) == (["turn.control"], "inconclusive")


def test_each_of_several_calls_has_its_own_result(example):
    copy, main, _ = example

    edit_json(main / "boot.probe.json", lambda report: report["script"]["turns"][0]["calls"][1].update(matched=False))

    assert "lacks '1 words'" in said(judged(copy), "turn.result") and "3 words" not in said(judged(copy), "turn.result")


def test_a_session_that_loses_its_history_with_the_plugin_or_without(example):
    copy, main, control = example
    copy.set_scenario(session={"after-removal": True})
    for journal in (main, control):
        shutil.copy(journal / "boot.probe.json", journal / "reboot.probe.json")

    change_turn(main, "reboot", remembered=False)
    assert "its history is lost" in flagged(judged(copy))["session.resume"]

    change_turn(control, "reboot", remembered=False)
    assert (list(flagged(judged(copy))), copy.judge().blame) == (["session.control"], "host")


def test_turns_that_an_earlier_release_ran_on_the_command_line_are_still_judged(tmp_path):
    copy = copy_from(ROOT / "tests" / "bundles" / "c971329" / "scenario.tar.gz", tmp_path)
    copy.set_scenario(session={"after-removal": True})
    assert "was not observed" in said(judged(copy), "session.unobserved")

    copy.edit("turns/journal.json", lambda steps: next(s for s in steps if s["name"] == "turn-1").update(exit=1))

    assert "turn-1" in flagged(judged(copy))["turn.failed"]
