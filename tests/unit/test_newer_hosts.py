"""What other releases of dsh would record: a real record, with one fact changed."""

import msgspec
import pytest

from tests.support.tool import NPM, WHEEL, flagged

OWN = "{id: sample-ok-plain, name: sample-ok-plain}"
INNER = "{id: inner, name: sample-ok-plain/inner.js}"
NO_ID = "{name: sample-ok-plain/inner.js}"


def faults(copy):
    return flagged(msgspec.to_builtins(copy.judge()))


def group(rows, options="id: box, group: true"):
    return f"{{name: 'cordis:group', {options}, config: [{rows}]}}"


def running(id, name="cordis:group", state="active"):
    return {"id": id, "name": name, "state": state, "group": name == "cordis:group" and state == "active"}


class TestRowsThatTheLoaderDrops:
    @pytest.fixture
    def judge(self, copy_of):
        def with_rows(inserted, rows, *, more="", composed=None, **scenario):
            copy = copy_of("ok-plain", WHEEL)
            copy.set_plugin(patch=f"- insert: [{OWN}, {inserted}]\n{more}", extra={"inner.js": ""})
            copy.set_scenario(**scenario)
            with (copy.cell / "main/dump-added.stdout").open("a") as dump:
                dump.write(f"- {composed or inserted}\n")
            for step in ("boot", "second-start"):
                copy.edit(f"main/{step}.probe.json", lambda report: report["rows"].extend(rows))
            return faults(copy)

        return with_rows

    @pytest.mark.parametrize(
        ("inserted", "rows", "named"),
        [
            (group(INNER), [running("box")], "inner"),
            (group(group(INNER, "id: deep, group: true")), [running("box"), running("deep")], "inner"),
            (group(INNER, "id: box, group: true, disabled: !!js 'false'"), [running("box")], "inner"),
            (group(INNER, "group: true"), [running("5eed")], "inner"),
            (group(INNER), [], "box, inner"),
            (group("{name: ./inner.js}"), [running("box")], "inner.js"),
            (group(f"{NO_ID}, {NO_ID}"), [running("box"), running("5eed", "sample-ok-plain/inner.js")], "inner.js"),
        ],
    )
    def test_one_that_is_absent_fails(self, judge, inserted, rows, named):
        assert f"{named} is not in the running host" in judge(inserted, rows)["rows.missing"]

    @pytest.mark.parametrize(
        ("inserted", "rows"),
        [
            (group(INNER, "id: box, group: true, disabled: true"), [running("box")]),
            (group(INNER, "id: box, disabled: !!js 'true'"), [running("box", state="disabled")]),
            (group(INNER, "disabled: !!js 'true'"), [running("5eed", state="disabled")]),
            (group(NO_ID), [running("box"), running("5eed", "sample-ok-plain/inner.js")]),
            (group("{name: ./inner.js}"), [running("box"), running("5eed", "file:///profile/inner.js")]),
        ],
    )
    def test_a_disabled_group_and_a_row_without_an_id_pass(self, judge, inserted, rows):
        assert judge(inserted, rows) == {}

    def test_a_group_whose_config_is_replaced_passes(self, judge):
        assert judge(group(INNER), [running("box")], more="- {id: box, config: []}", composed=group("")) == {}
        assert judge(group(INNER), [running("box")], config={"box": {}}) == {}


def for_platforms(*names):
    return {"dsh": {"bundle": {"patch": "./cordis.patch.yml", "platforms": list(names)}}}


class TestAnotherPlatform:
    @pytest.mark.parametrize(
        ("manifest", "platform", "verdict"),
        [
            (for_platforms("win32"), "linux-x86_64", "inconclusive"),
            (for_platforms("win32", "wsl"), "darwin-arm64", "inconclusive"),
            ({"os": ["!linux"]}, "linux-x86_64", "inconclusive"),
            ({"os": "darwin"}, "linux-x86_64", "inconclusive"),
            ({"cpu": ["arm64"]}, "win32-amd64", "inconclusive"),
            (for_platforms("win32"), "win32-amd64", "fail"),
            (for_platforms("windows"), "linux-x86_64", "fail"),
            (for_platforms(), "linux-x86_64", "fail"),
            ({"os": ["!win32"], "cpu": ["arm64"]}, "linux-aarch64", "fail"),
            ({"os": ["any"]}, "linux-x86_64", "fail"),
            (for_platforms("win32"), "", "fail"),
        ],
    )
    def test_the_manifest_and_the_record_decide(self, copy_of, manifest, platform, verdict):
        copy = copy_of("ok-plain", NPM)
        copy.set_plugin(**manifest)
        copy.edit("cell.json", lambda record: record["toolchain"].update(platform=platform))
        copy.set_step("add", exit=1)
        (copy.cell / "main/add.stderr").write_text("Error: Bundle supports Host platforms win32")

        assert copy.judge().observed == verdict

    @pytest.mark.parametrize(
        ("case", "checks"),
        [("ok-plain", []), ("late-crash", ["machine.platform"]), ("peer-range-stale", ["admission.refused"])],
    )
    def test_on_a_host_that_does_not_look_only_a_failure_at_run_time_is_excused(self, copy_of, case, checks):
        copy = copy_of(case, WHEEL)
        copy.set_plugin(**for_platforms("win32"))

        assert list(faults(copy)) == checks
