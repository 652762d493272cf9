"""No abnormal end of a host, and no step that did not finish, yields a pass. The records are those of real hosts."""

import json
from contextlib import contextmanager

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from dsh_installcheck.catalogue import checks
from dsh_installcheck.judge.policy import can_ignore
from tests.support.bundles import edit_json
from tests.support.tool import NPM, WHEEL

IGNORABLE = sorted(filter(can_ignore, checks()))
# Together they have every step of a default run, and the boot after removal.
PASSING = [("ok-tool", NPM), ("ok-tool", WHEEL), ("ok-client-tab", NPM), ("residue-user-home", NPM)]
FRAMELESS = "Error: spawn opener ENOENT\n    at ChildProcess._handle.onexit (node:internal/child_process:285:19)\n"
# The fields of the step, and what the host printed.
UNFINISHED = {
    "killed": ({"exit": -9}, ""),
    "killed in a sandbox": ({"exit": 137}, ""),
    "over a limit": ({"exit": 137, "over_limit": "more than 4 GB of memory"}, ""),
    "timed out": ({"exit": None, "timed_out": True}, ""),
}
ABNORMAL = UNFINISHED | {
    "crashed": ({"exit": 1}, FRAMELESS),
    "rejected with no error": ({"exit": 1}, "dsh: fatal load failure: no\n"),
    "quit": ({"exit": 2}, ""),
    "segmentation fault": ({"exit": 139}, ""),
}


def steps_of(copy):
    """The folder and name of each step with the plugin, and whether it starts a host."""
    for journal in sorted(copy.cell.glob("*/journal.json")):
        for step in json.loads(journal.read_bytes()) if journal.parent.name not in ("fetch", "provision") else ():
            yield journal.parent, step["name"], (journal.parent / f"{step['name']}.probe.json").exists()


def ignore(copy, names):
    copy.set_scenario(ignore=[{"check": name, "reason": "The author says so."} for name in names])


@contextmanager
def ended(folder, name, ending, phase=None):
    """Give a step another end. With a phase, the probe had got no further."""
    fields, printed = ABNORMAL[ending]
    journal, log, report = (folder / file for file in ("journal.json", f"{name}.stderr", f"{name}.probe.json"))
    before = {path: path.read_bytes() for path in (journal, log, report) if path.exists()}
    edit_json(journal, lambda steps: next(step for step in steps if step["name"] == name).update(fields))
    log.write_bytes(before.get(log, b"") + printed.encode())
    if phase and report in before:
        edit_json(report, lambda seen: seen.update(phase=phase, watched=False, stop=None))
    yield
    log.unlink()
    for path, data in before.items():
        path.write_bytes(data)


@pytest.mark.parametrize(("name", "host"), PASSING)
def test_no_step_can_end_abnormally_while_everything_is_ignored(copy_of, name, host):
    copy, passing = copy_of(name, host, restarts_calibrated=True), []
    ignore(copy, IGNORABLE)
    steps = list(steps_of(copy))
    assert copy.judge().verdict == "pass"
    assert sum(starts_a_host for _, _, starts_a_host in steps) >= 3

    for folder, step, starts_a_host in steps:
        for ending in ABNORMAL if starts_a_host else ("killed", "timed out"):
            with ended(folder, step, ending):
                if copy.judge().verdict == "pass":
                    passing.append((folder.name, step, ending))

    assert passing == []


@pytest.mark.parametrize(("name", "host"), PASSING)
def test_no_host_can_end_at_any_moment_whatever_is_ignored(copy_of, name, host):
    copy = copy_of(name, host, restarts_calibrated=True)
    hosts = [(folder, step) for folder, step, starts_a_host in steps_of(copy) if starts_a_host]

    @settings(max_examples=25, phases=[Phase.generate], suppress_health_check=[HealthCheck.too_slow])
    @given(
        st.sampled_from(hosts),
        st.sampled_from(list(ABNORMAL)),
        st.sampled_from(["mounted", "settled", "observed"]),
        st.sets(st.sampled_from(IGNORABLE)),
    )
    def never_passes(place, ending, phase, heeded):
        ignore(copy, [check for check in IGNORABLE if check not in heeded])
        with ended(*place, ending, phase):
            result = copy.judge()
        assert result.verdict != "pass"
        assert result.verdict == "inconclusive" or "killed" not in ending

    never_passes()


@pytest.mark.parametrize("name", ["ok-client-tab", "page-button-throws", "client-throws"])
def test_a_tour_that_did_not_finish_does_not_pass_whatever_is_ignored(copy_of, name):
    copy = copy_of(name)
    ignore(copy, IGNORABLE)
    copy.edit("browser/browser.visit.json", lambda visit: visit.update(error="its time was up"))

    assert copy.judge().verdict == "inconclusive"


@pytest.mark.parametrize("name", ["press-kills-host", "late-crash", "second-start-fails", "boot-hang"])
def test_a_real_end_of_a_host_cannot_be_ignored(copy_of, name):
    copy = copy_of(name)
    ignore(copy, IGNORABLE)

    assert copy.judge().verdict == "fail"


@pytest.mark.parametrize(
    ("fields", "report", "verdict"),
    [
        ({"exit": 0}, {}, "pass"),
        ({"exit": 137}, {"blocked": True}, "pass"),
        ({"exit": 137}, {}, "inconclusive"),
        ({"exit": 1}, {}, "inconclusive"),
    ],
    ids=["stops in good order", "blocks the host", "is killed", "quits"],
)
def test_a_host_that_ends_during_one_call(copy_of, fields, report, verdict):
    copy = copy_of("ok-tool")
    unfinished = [{"kind": "tool", "name": "sample_echo", "input": "{}"}]
    copy.edit("features/calls.probe.json", lambda seen: seen.update(report, phase="settled", madeUp=unfinished))
    copy.edit("features/journal.json", lambda steps: steps[-1].update(fields))

    result = copy.judge()

    assert (result.verdict, [feature.state for feature in result.features]) == (verdict, ["not tried"])


@pytest.mark.parametrize(("status", "verdict"), [(0, "pass"), (1, "inconclusive"), (137, "inconclusive")])
def test_a_control_may_be_meant_to_stop_the_host(copy_of, status, verdict):
    copy = copy_of("press-kills-host")
    # The made-up calls find the same crash.
    copy.set_scenario(features=False)
    (copy.cell / "browser/browser.stderr").write_text("")
    copy.edit("browser/journal.json", lambda steps: steps[-1].update(exit=status))

    assert copy.judge().verdict == verdict


def test_a_port_that_is_taken_is_the_plugins_fault_only_in_a_network_of_its_own(copy_of):
    copy = copy_of("late-crash")
    (copy.cell / "main/boot.stderr").write_text("Error: listen EADDRINUSE: address already in use :::8080\n")
    assert copy.judge().verdict == "fail"

    copy.set_scenario(network=True)

    assert [found.check for found in copy.judge().findings if found.severity == "error"] == ["machine.port"]
