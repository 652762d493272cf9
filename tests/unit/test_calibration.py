"""Each instrument, broken in both ways in a real record: it sees faults everywhere, or it sees none."""

import json
import shutil

import msgspec
import pytest

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.checks.calibration.instruments import INSTRUMENTS
from tests.support.bundles import edit_json, rehash
from tests.support.tool import NPM, flagged

BOOT, SECOND = "boot.probe.json", "second-start.probe.json"
# Where each instrument's readings are: a file of a journal, and the keys in it.
READINGS = {
    "activation": [(BOOT, "nested")],
    "calls": [(BOOT, "calls")],
    "routes": [(BOOT, "routes")],
    "client": [(BOOT, "client")],
    "turns": [(BOOT, "use", "turn")],
    "presets": [(BOOT, "use", "tried")],
    "reopening": [(SECOND, "reopened")],
    "restarts": [(SECOND, "nested")],
    "toggles": [(SECOND, "toggle")],
    "logs": [(BOOT, "logged")],
    "residue": [("files.json",)],
    "leaks": [(BOOT, "stop")],
    "browser": [("browser.visit.json", "faults")],
    "conversations": [(BOOT, "long")],
}
EXPECT = {"call": [{"tool": "t", "result": "right"}], "route": [{"path": "/r", "body": "right"}]}


def graft(instrument, source, target, names):
    for file, *keys in READINGS[instrument]:
        reading = json.loads((source / file).read_text().replace(*names))
        data = holder = {"": json.loads((target / file).read_text())}
        *path, last = ["", *keys]
        for key in keys:
            reading = reading.get(key, [])
        for key in path:
            holder = holder[key]
        holder[last] = reading
        (target / file).write_text(json.dumps(data[""]))


@pytest.fixture
def journals(copy_of, instrument):
    """A healthy plugin that needs every instrument, and the journals of it and of the two specimens."""
    copy, browser = copy_of("ok-client-tab", restarts_calibrated=True), instrument == "browser"
    controls, name = Evidence(copy.root).cell(copy.id).attempts[0].controls, "browser" if browser else "main"
    calibration = copy.root / controls["calibration-browser" if browser else "calibration"]
    copy.set_scenario(expect=EXPECT)
    # A plugin that seems to leave a trace gets a boot after removal.
    copy.edit("main/journal.json", lambda steps: steps.append(steps[-3] | {"name": "reboot"}))
    shutil.copy(copy.cell / "main" / SECOND, copy.cell / "main/reboot.probe.json")
    for needed in ("calls", "routes", "presets"):
        graft(needed, copy.root / controls["calibration"] / "sound/main", copy.cell / "main", ("", ""))
    assert flagged(msgspec.to_builtins(copy.judge())) == {}
    return copy, copy.cell / name, calibration / "sound" / name, calibration / "broken" / name


def assert_neither_passed_nor_blamed(copy, instrument):
    result, about = copy.judge(), INSTRUMENTS[instrument]
    (found,) = [one for one in result.findings if about.label in one.message and "not the plugin" in one.message]
    if about.decides:
        assert (result.verdict, result.blame, found.check) == ("inconclusive", "tool", "calibration.failed")
    else:
        assert found.message.startswith("Not observed") and result.use.get(about.step, "unknown") == "unknown"
    assert [one.check for one in result.findings if one.severity != "note"] == ["calibration.failed"] * about.decides


@pytest.mark.parametrize("instrument", READINGS)
def test_an_instrument_that_fails_every_plugin(journals, instrument):
    copy, plugin, sound, broken = journals
    graft(instrument, broken, plugin, ("dsh-installcheck-broken", "sample-ok-client-tab"))
    assert flagged(msgspec.to_builtins(copy.judge()))

    graft(instrument, broken, sound, ("dsh-installcheck-broken", "dsh-installcheck-sound"))

    assert_neither_passed_nor_blamed(copy, instrument)


@pytest.mark.parametrize("instrument", READINGS)
def test_an_instrument_that_passes_every_plugin(journals, instrument):
    copy, _, sound, broken = journals

    graft(instrument, sound, broken, ("dsh-installcheck-sound", "dsh-installcheck-broken"))

    assert_neither_passed_nor_blamed(copy, instrument)


def test_an_instrument_that_the_run_does_not_need_is_not_mentioned(copy_of):
    copy = copy_of("ok-plain", NPM)
    (report,) = copy.root.glob(f"controls/*/sound/main/{BOOT}")
    edit_json(report, lambda data: data["calls"][0].update(isError=True))

    assert copy.judge().findings == []


def test_audit_derives_the_calibration_again(copy_of, cli):
    for forge in (lambda folder: shutil.rmtree(folder), lambda folder: (folder / BOOT).write_text("{}")):
        copy = copy_of("ok-plain")
        forge(*copy.root.glob("controls/*/broken/main"))
        rehash(copy.root)

        assert cli("audit", copy.root).code == 4
