"""The judge of the browser half, over real tours with one fact changed."""

import pytest

from dsh_installcheck.bundle.folder import Evidence
from tests.support.bundles import edit_json
from tests.support.tool import WHEEL

VISIT = "browser/browser.visit.json"
UNDEFINED = "TypeError: Cannot read properties of undefined (reading 'x')"
FRAME = "    at /node_modules/sample-ok-client-tab/client.js:5:1"


def flags(result):
    return [found.check for found in result.findings if found.severity != "note"]


def states(result):
    return {feature.name: feature.state for feature in result.features}


@pytest.mark.parametrize(
    ("fault", "checks"),
    [
        ({"kind": "render", "error": UNDEFINED}, ["browser.view"]),
        ({"kind": "render", "error": UNDEFINED, "lacks": "data"}, ["browser.undecided"]),
        ({"kind": "render", "error": "ReferenceError: Chart is not defined", "lacks": "data"}, ["browser.view"]),
        ({"kind": "render", "error": "ReferenceError: Chart is not defined", "lacks": "script"}, ["browser.undecided"]),
        ({"kind": "start", "error": "TypeError: Failed to fetch"}, ["browser.undecided"]),
        ({"kind": "start", "error": "Error: no seat", "deliberate": True}, ["browser.error"]),
        ({"kind": "uncaught", "error": "TypeError: Failed to fetch", "lacks": "data"}, []),
        ({"kind": "uncaught", "error": UNDEFINED, "control": "Save"}, ["browser.press"]),
        ({"kind": "uncaught", "error": UNDEFINED, "control": "Save", "lacks": "data"}, ["browser.uncaught"]),
        ({"kind": "memory", "error": "it crashes"}, ["browser.hang"]),
        ({"kind": "killed", "error": "its process is killed"}, ["machine.resources"]),
    ],
)
def test_whose_fault_an_error_in_the_page_is(copy_of, fault, checks):
    copy = copy_of("ok-client-tab")
    faults = [{"place": "a conversation", "stack": FRAME, **fault}]
    copy.edit(VISIT, lambda visit: visit.update(faults=faults, blocked=["https://cdn.invalid/a"]))

    assert flags(copy.judge()) == checks


@pytest.mark.parametrize(("in_control", "verdict"), [(False, "fail"), (True, "inconclusive")])
def test_a_step_of_the_tour_that_fails_never_passes(copy_of, in_control, verdict):
    copy = copy_of("ok-client-tab")
    control = copy.root / Evidence(copy.root).cell(copy.id).attempts[0].controls["browser"]

    def fail(visit):
        visit["abilities"][-1].update(state="failed", detail="the settings dialog does not appear")

    copy.edit(VISIT, fail)
    if in_control:
        edit_json(control / "browser.visit.json", fail)

    assert copy.judge().verdict == verdict


def test_a_browser_half_that_only_loaded_has_worked_only_if_a_scenario_saw_it(copy_of):
    copy = copy_of("ok-client")
    assert states(copy.judge()) == {"the browser half": "not tried"}

    copy.set_scenario(expect={"page-text": ["Sample"]})

    assert states(copy.judge()) == {"the browser half": "worked"}


def test_each_control_of_one_name_has_its_own_state(copy_of):
    found = states(copy_of("controls-same-name").judge())

    assert found['"Save" in settings.section'] == "worked"
    assert found['"Save" (2) in settings.section'] == "broke"


def test_a_lazy_file_has_its_place_and_its_coverage(copy_of):
    copy = copy_of("chunk-press-throws", WHEEL)

    assert [found.at for found in copy.judge().findings if found.check == "browser.press"] == [["client.panel.js:5"]]
    assert "client.panel.js" in (copy.cell / "browser/ran.json").read_text()


@pytest.mark.parametrize(
    ("path", "checks"),
    [
        ("/api/notes/all", ["browser.route"]),
        ("/api/session.list", ["browser.route"]),
        ("/api/v2", ["browser.route"]),
        ("/api/plugin-marketplace", []),
    ],
)
def test_a_missing_route_is_only_noted_if_it_is_likely_another_plugins(copy_of, path, checks):
    copy = copy_of("page-route-mismatch")
    copy.replace(VISIT, "/api/sample-note/list", path)

    assert flags(copy.judge()) == checks and "browser.route" in [found.check for found in copy.judge().findings]
