"""The choice of calls to repeat in new homes."""

from dsh_installcheck.bundle.observation import Outcome
from dsh_installcheck.checks.features.facts import REPEATS, Call
from dsh_installcheck.checks.features.faults import Fault
from dsh_installcheck.checks.features.shrinking import Suspect, confirm

FAULT = Fault("feature.broke", "broke", Outcome("TypeError: x"), "index.js:1:1")


def call(name, **more):
    return Call("tool", name, ok=name != "fails", finished=True, **more)


def ways_that_showed(suspect, needed):
    tried, showed = [], []

    def trial(calls, suspects):
        tried.append(names := [one.name for one in calls])
        showed.extend([names] * (set(needed) <= set(names)))
        return suspects if set(needed) <= set(names) else []

    confirm([suspect], trial)
    return sorted(showed, key=len), len(tried)


def test_a_fault_that_needs_no_other_call_takes_one_home():
    assert ways_that_showed(Suspect(call("fails"), FAULT, [call("a"), call("b")]), []) == ([["fails"]], 1)


def test_the_calls_that_are_needed_are_found_among_many():
    earlier = [call(str(number)) for number in range(12)]

    ways, homes = ways_that_showed(Suspect(call("fails"), FAULT, earlier), ["2", "7"])

    assert ways[0] == ["2", "7", "fails"] and homes <= len(REPEATS)


def test_the_call_that_returned_an_id_is_tried_first_and_one_that_passed_it_on_is_not():
    earlier = [call("other"), call("open", gives=["id"]), call("read", takes=["id"], gives=["id"])]

    assert ways_that_showed(Suspect(call("fails", takes=["id"]), FAULT, earlier), ["open"]) == ([["open", "fails"]], 1)


def test_a_tool_that_took_its_input_can_lead_to_a_fault_and_a_made_up_body_of_a_route_cannot():
    earlier = [call("lenient", allowed=False), Call("route", "/nonsense", ok=True, allowed=False)]
    suspect = Suspect(call("fails"), FAULT, earlier)

    assert ways_that_showed(suspect, ["lenient"])[0][0] == ["lenient", "fails"]
    assert ways_that_showed(suspect, ["/nonsense"])[0] == []
