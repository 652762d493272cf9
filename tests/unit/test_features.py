"""The judge of the features, over real calls with one fact changed."""

import pytest

from tests.support.bundles import edit_json

MISTAKE = {
    "error": "ReferenceError: skills is not defined",
    "stack": "    at list (file://<workspace>/node_modules/sample-ok-tool/index.js:3:9)",
}


def test_a_feature_has_its_answer(copy_of):
    answers = {one.name: (one.state, one.answer) for one in copy_of("ok-tool-returns-error").judge().features}

    assert answers == {
        "sample_errors": ("worked", '{"ok":true,"error":null,"errors":0}'),
        "sample_render": ("declined", '{"error":"The renderer is not installed."}'),
    }


def test_a_tool_that_hides_its_mistake_has_not_worked(copy_of):
    result = copy_of("tool-hides-mistake").judge()

    assert (result.verdict, [feature.state for feature in result.features]) == ("pass", ["declined"])


@pytest.mark.parametrize(
    ("in_control", "failure", "check"),
    [
        (False, {"error": MISTAKE["error"], "thrown": MISTAKE}, "feature.broke"),
        (False, {"error": "Error: no answer within 10 s"}, "feature.undecided"),
        (True, {"error": "TypeError: skills.list is not a function"}, "feature.undecided"),
    ],
)
def test_a_listing_that_throws_is_no_empty_list(copy_of, in_control, failure, check):
    copy = copy_of("ok-tool")
    for folder in (copy.cell / "main", copy.control) if in_control else (copy.cell / "main",):
        edit_json(folder / "boot.probe.json", lambda report: report.update(unlisted={"skill": failure}))

    assert [found.check for found in copy.judge().findings if found.severity == "error"] == [check]


@pytest.mark.parametrize(("matched", "state"), [(True, "worked"), (False, "not tried")])
def test_what_a_scenario_verified_has_worked(copy_of, matched, state):
    copy = copy_of("ok-tool")
    copy.set_scenario(features=False, expect={"call": [{"tool": "sample_echo", "result": "hi"}]})
    calls = [{"text": "echo:hi", "isError": False, "matched": matched}]
    copy.edit("main/boot.probe.json", lambda report: report.update(calls=calls))

    result = copy.judge()

    assert [feature.state for feature in result.features] == [state]
    assert any(found.check == "feature.untried" for found in result.findings) is not matched


def test_new_files_in_the_working_folder_are_only_a_note(copy_of):
    (found,) = copy_of("ok-notes-in-workspace").judge().findings

    assert (found.check, found.severity) == ("removal.workspace", "note")
