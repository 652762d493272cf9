"""The judge of first use, over real records with one fact changed."""

from contextlib import suppress

import msgspec
import pytest

from dsh_installcheck.errors import DamagedEvidenceError
from dsh_installcheck.facts.conversation import sessions_of
from dsh_installcheck.report.wording import use_label
from dsh_installcheck.scenario.model import Scenario, Turn
from tests.support.bundles import edit_json, rehash
from tests.support.tool import NPM, ROOT, WHEEL, flagged, said

MISTAKE = {"error": "ReferenceError: key is not defined", "stack": "at /node_modules/sample-ok-plain/index.js:2:1"}
STEPS = ("turn", "reopen", "second_start", "toggle")


def judged(copy):
    return msgspec.to_builtins(copy.judge())


@pytest.mark.parametrize("host", [NPM, WHEEL])
@pytest.mark.parametrize(
    ("name", "failed", "text"),
    [
        ("ok-own-model", None, None),
        ("prompt-braces", "turn", "A first conversation fails"),
        ("session-event-unknown", "reopen", "After a restart"),
        ("route-not-disposed", "toggle", "switched off and on"),
        ("needs-dsh-home-variable", "second_start", "when DSH_HOME is not set"),
        ("second-start-fails", "second_start", "what the first one left"),
    ],
)
def test_each_step_has_its_own_result(copy_of, name, host, failed, text):
    cell = judged(copy_of(name, host))

    assert [step for step in STEPS if cell["use"][step] == "failed"] == ([failed] if failed else [])
    assert text in " ".join(flagged(cell).values()) if failed else {cell["use"][step] for step in STEPS} == {"passed"}


@pytest.mark.parametrize(
    ("turn", "flags"),
    [
        ({"code": "MISSING_CREDENTIAL", "error": "LlmError: none stored"}, []),
        ({"code": "UNKNOWN", "error": "Error: no luck", "provider": "other", "routed": True}, []),
        ({"code": "UNKNOWN", "error": "Error: connect ENETUNREACH", "unreached": ["ENETUNREACH"]}, []),
        ({"code": "UNKNOWN", "error": "Error: connect ENETUNREACH", "unreached": []}, ["use.turn"]),
        ({"code": "UNKNOWN", "error": 'Error: unknown variable "api_key"', "unreached": ["EAI_AGAIN"]}, ["use.turn"]),
        ({"code": "UNKNOWN", "error": "Error: fetch failed, so log in with an API key"}, ["use.turn"]),
        ({"code": "NO_ADAPTER", "error": "LlmError: no adapter", "provider": "misspelt", "routed": True}, ["use.turn"]),
        ({"ended": "endless", "requests": 21}, ["use.turn"]),
        ({"ended": "asks"}, ["use.undecided"]),
        ({"ended": "blocked"}, ["use.undecided"]),
        ({"ended": "in a way of tomorrow's host"}, ["use.undecided"]),
        ({"ended": "stalled", "unreached": ["ECONNREFUSED"]}, ["use.undecided"]),
        ({"code": "UNKNOWN", "error": "Error: not the JSON that was asked for", "asides": 3}, ["use.undecided"]),
        ({"code": "UNKNOWN", "error": "Error: no luck", "provider": "other", "routed": False}, ["use.turn"]),
        ({"error": "LlmError: no key", "provider": "other", "routed": True}, []),
        (
            {"error": "LlmError: key is not defined", "provider": "other", "routed": True, "thrown": MISTAKE},
            ["use.turn"],
        ),
        ({"code": "UNKNOWN", "error": "Error: bad credential", "requests": 1}, ["use.turn"]),
        ({"ended": "stalled"}, ["use.turn"]),
    ],
)
def test_whose_fault_a_failed_turn_is(copy_of, turn, flags):
    copy = copy_of("ok-plain")
    copy.edit(
        "main/boot.probe.json", lambda report: report["use"]["turn"].update({"ended": "error", "requests": 0} | turn)
    )

    cell = judged(copy)

    assert (list(flagged(cell)), cell["use"]["turn"]) == (flags, "failed" if "use.turn" in flags else "unknown")
    assert (cell["verdict"] == "pass") == (not flags)


def test_a_session_that_needs_the_plugin_is_a_warning(copy_of):
    copy = copy_of("residue-user-home", restarts_calibrated=True)
    copy.edit("main/reboot.probe.json", lambda report: report.update(reopened={"error": "Error: no such preset"}))

    cell = judged(copy)

    assert cell["verdict"] == "pass" and "no such preset" in flagged(cell)["use.after-removal"]


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("files.json", lambda files: files.update({"DSH_HOME/new": ""})),
        ("host-state.json", lambda state: state.update({next(iter(state)): "other"})),
        ("second-start.probe.json", lambda report: report["reopened"].update(shape="other")),
    ],
)
def test_any_trace_of_the_plugin_needs_a_boot_after_removal(copy_of, file, change):
    copy = copy_of("ok-plain")
    assert not (copy.cell / "main/reboot.probe.json").exists() and copy.judge().verdict == "pass"

    copy.edit(f"main/{file}", change)

    assert "reboot is not in the record" in said(judged(copy), "tool.error")


def test_a_crash_while_switching_fails(copy_of):
    copy = copy_of("residue-user-home", restarts_calibrated=True)
    copy.edit("main/second-start.probe.json", lambda report: report.update(phase="settled", toggle={"finished": False}))
    copy.set_step("second-start", exit=1)

    cell = judged(copy)

    assert (cell["verdict"], cell["use"]["toggle"]) == ("fail", "failed")
    assert "switched off and on again" in flagged(cell)["restart.failed"]
    assert use_label(copy_of("route-not-disposed").judge()) == "warning"


@pytest.mark.parametrize("forge", [lambda cell: cell.pop("sequence"), lambda cell: cell["scenario"].update(use=False)])
def test_a_failed_use_cannot_be_passed_off_as_one_that_was_not_asked_for(copy_of, cli, forge):
    copy = copy_of("prompt-braces")
    copy.edit("cell.json", forge)
    with suppress(DamagedEvidenceError):
        copy.sound()
    rehash(copy.root)

    assert cli("audit", copy.root).code == 4


def test_an_older_bundle_says_that_use_was_not_observed(cli):
    bundle = ROOT / "tests" / "bundles" / "c971329" / "passing.tar.gz"

    assert all(set(cell["use"].values()) == {"unknown"} for cell in cli("audit", bundle, "--json").json["cells"])
    assert "| started | not observed |" in cli("report", bundle).out


def test_the_headless_profile_stands_in_where_the_web_one_holds_no_session(cli):
    cells = cli("audit", *(ROOT / "evidence").glob("*.tar.gz"), "--json").json["cells"]
    (cell,) = [cell for cell in cells if cell["host"]["version"] == "0.1.5-rc.1"]

    assert "held in the profile headless" in said(cell, "profile.stand-in") and cell["use"]["turn"] == "passed"


def test_turns_share_a_session_until_one_asks_for_a_new_one():
    first, second, third = sessions_of(Scenario(turn=[Turn(new_session=True), Turn(), Turn(new_session=True)]))

    assert first == second != third


def test_a_failure_that_does_not_need_the_neighbour_is_no_clash(copy_of):
    copy = copy_of("pair-same-id", WHEEL)
    copy.edit("alone/boot.probe.json", lambda report: report.update(toolsError="Error: a schema is malformed"))

    cell = judged(copy)

    assert "neighbour.clash" not in flagged(cell) and "schema is malformed" in said(cell, "neighbour.unrelated")


@pytest.mark.parametrize(("scenario", "verdict"), [({"user-patch": "mine.yml"}, "pass"), ({}, "inconclusive")])
def test_a_control_whose_model_wants_a_key(copy_of, scenario, verdict):
    """That is to be expected of a user's own patch, and of no bare host."""
    copy = copy_of("residue-user-home")
    copy.set_scenario(**scenario)
    keyless = {"ended": "error", "requests": 0, "code": "MISSING_CREDENTIAL", "error": "no key is stored"}
    edit_json(copy.control / "boot.probe.json", lambda report: report["use"]["turn"].update(keyless))

    cell = judged(copy)

    assert (cell["verdict"], cell["use"]["turn"]) == (verdict, "unknown")
    assert "no key is stored" in said(cell, "use.unobserved" if scenario else "turn.control")
