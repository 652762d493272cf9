"""The judge, over what real hosts did, and over that record with one fact changed."""

import shutil

import msgspec
import pytest

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.judge.verdict import judge_cell
from tests.support.bundles import cell_id, edit_json, unpack
from tests.support.cases import PAIRS, assert_right
from tests.support.cell_copy import Copy
from tests.support.produced import noted
from tests.support.tool import NPM, PLUGINS, ROOT, WHEEL, flagged, said


def cell_of(result):
    return msgspec.to_builtins(result)


@pytest.fixture
def judged(recorded):
    return lambda name, host=NPM: cell_of(noted(judge_cell(recorded, cell_id(recorded, name, host))))


@pytest.mark.parametrize(("name", "host"), PAIRS)
def test_case(judged, name, host):
    assert_right(name, host, judged(name, host))


@pytest.mark.parametrize("host", [NPM, WHEEL])
@pytest.mark.parametrize(
    ("name", "check", "text"),
    [
        ("host-row-disabled", "boot.host-rows", "cordis.patch.yml line 4, which sets disabled of the row subprocess"),
        ("pair-same-id", "rows.unique", "from sample-panel-neighbour and sample-pair-same-id"),
        ("file-not-packed", "packaging.file-left-out", "greet.js"),
        ("row-name-mismatch", "packaging.row-name", "sample-former-name"),
        ("ok-optional-service", "boot.optional-service", "sampleExtras"),
        ("ok-patch-only", "rows.host-changed", "config of the row agent-instructions"),
        ("residue-home-patch", "removal.composition", "saved-theme"),
        ("residue-home-patch", "removal.boot", "DSH_HOME/cordis.patch.yml"),
        ("shutdown-hang", "shutdown.forced", "sample-shutdown-hang"),
        ("pair-same-id", "neighbour.clash", "each works without the other"),
        ("nested-error-no-place", "boot.nested-failed", "(at panel.js:3)"),
        ("error-of-several-lines", "boot.row-failed", "(at index.js:2)"),
        ("timer-leak", "shutdown.kept-alive", "a timer"),
    ],
)
def test_the_cause_has_its_own_check(judged, name, host, check, text):
    assert text in said(judged(name, host), check)


@pytest.mark.parametrize("host", [NPM, WHEEL])
def test_a_plain_plugin_gets_no_finding_at_all(judged, host):
    assert judged("ok-plain", host)["findings"] == []


def test_a_crash_after_every_row_has_started(copy_of):
    copy = copy_of("ok-plain")
    copy.edit("main/boot.probe.json", lambda report: report.update(phase="settled", stop=None))
    copy.set_step("boot", exit=1)
    (copy.cell / "main/boot.stderr").write_text("Error: a late one\n")

    assert "shortly after start: Error: a late one" in said(cell_of(copy.judge()), "boot.crash")


def test_a_range_that_is_merely_too_narrow(judged):
    assert "merely too narrow" in said(judged("peer-range-stale", WHEEL), "admission.retry")
    assert "That is enough" in judged("peer-range-stale", WHEEL)["findings"][0]["remedy"]


@pytest.mark.parametrize(
    ("step", "fields", "log"),
    [
        ("add", {"exit": None, "timed_out": True}, ""),
        ("add", {"exit": 1}, "ERR_PNPM_FETCH_503"),
        ("add", {"exit": 1}, "No matching version found for @deepseek-ai/dsh-extra@0.1.0"),
        ("dump-added", {"exit": 1, "shortage": "ENOSPC"}, ""),
        ("add", {"exit": 1}, "Error: EMFILE: too many open files"),
        ("dump-added", {"cut": {"stdout": 9}}, ""),
        ("boot", {"exit": -9}, ""),
        ("remove", {"exit": 1}, "ECONNRESET"),
        ("second-start", {"exit": -9}, ""),
    ],
)
def test_a_fault_of_the_testbed_is_neither_pass_nor_fail(copy_of, step, fields, log):
    copy = copy_of("ok-plain")
    copy.set_step(step, **fields)
    (copy.cell / "main" / f"{step}.stderr").write_text(log)

    assert copy.judge().verdict == "inconclusive"


def test_in_the_oldest_records_only_the_log_tells_of_a_full_disk(tmp_path):
    folder = unpack(ROOT / "tests/bundles/c971329/passing.tar.gz", tmp_path)
    copy = Copy(folder, Evidence(folder).index.cells[0])
    copy.set_step("dump-added", exit=1)
    assert copy.judge().verdict == "fail"

    (copy.cell / "main/dump-added.stderr").write_text("Error: ENOSPC: no space left on device")

    assert copy.judge().verdict == "inconclusive"


@pytest.mark.parametrize(
    "file",
    [
        "boot.probe.json",
        "second-start.probe.json",
        "dump-added.stdout",
        "dump-removed.stdout",
        "add.installed.json",
        "journal.json",
    ],
)
def test_what_was_not_observed_has_not_passed(copy_of, file):
    copy = copy_of("ok-plain")
    (copy.cell / "main" / file).unlink()

    assert copy.judge().verdict != "pass"


@pytest.mark.parametrize("name", ["dsh-checksum", "certificate-tools"])
def test_a_package_name_is_not_taken_for_a_fault_of_the_registry(copy_of, name):
    copy = copy_of("ok-plain")
    copy.set_step("add", exit=1)
    (copy.cell / "main/add.stderr").write_text(f"Error: No matching version found for {name}@9")

    assert copy.judge().verdict == "fail"


def test_what_fails_in_the_control_too_is_not_the_plugins_fault(copy_of):
    copy = copy_of("service-pending")
    edit_json(copy.control / "journal.json", lambda steps: steps[-2].update(exit=1))

    assert (copy.judge().verdict, copy.judge().blame) == ("inconclusive", "host")


def test_a_host_row_that_is_refused_is_not_called_optional(copy_of):
    copy = copy_of("ok-optional-service", WHEEL)

    def refuse(report):
        next(row for row in report["rows"] if row["id"] == "web").update(state="disabled")
        for fiber in report["nested"]:
            fiber["missing"] = ["web" if name == "sampleExtras" else name for name in fiber.get("missing", [])]

    copy.edit("main/boot.probe.json", refuse)
    (copy.cell / "main/boot.stderr").write_text('dsh: disabling profile plugin row "web": incompatible\n')

    assert [(found.check, "its own row web" in found.message) for found in copy.judge().findings] == [
        ("boot.host-rows", True)
    ]


def test_an_optional_dependency_that_the_registry_lacks_is_a_warning(copy_of):
    copy = copy_of("ok-plain")
    (copy.cell / "main/add.dependencies.json").write_text(
        '{"optional_missing": ["extra"], "brought_by": {"extra": "a"}}'
    )

    assert "extra (brought by a)" in flagged(cell_of(copy.judge()))["install.optional-missing"]


def test_a_row_that_names_a_dependency_is_not_called_misnamed(copy_of):
    copy = copy_of("row-name-mismatch")
    patch = (PLUGINS / "row-name-mismatch/cordis.patch.yml").read_text()
    copy.set_plugin(patch=patch, dependencies={"sample-former-name": "file:./part"}, extra={"part/package.json": "{}"})

    assert "a dependency that is installed where" in said(cell_of(copy.judge()), "packaging.row-name")


def test_a_skipped_bundle_fails_although_every_command_exits_0(copy_of):
    copy = copy_of("ok-plain", WHEEL)
    (copy.cell / "main/dump-added.stdout").write_bytes((copy.control / "dump.stdout").read_bytes())
    (copy.cell / "main/dump-added.stderr").write_text(
        'dsh: skipping profile bundle "sample-ok-plain": Error: revoked\n'
    )

    assert "revoked" in flagged(cell_of(copy.judge()))["rows.skipped"]


def test_another_version_than_the_one_asked_for(copy_of):
    copy = copy_of("ok-plain")
    copy.edit("main/add.installed.json", lambda installed: installed.update(version="0.9.0"))

    assert "0.9.0" in flagged(cell_of(copy.judge()))["install.contents"]


def test_a_slow_stop_of_the_hosts_own_rows_is_no_warning(copy_of):
    copy = copy_of("ok-plain")
    copy.edit(
        "main/boot.probe.json", lambda report: report.update(stop={"how": "forced", "unloading": ["include:webserver"]})
    )

    assert copy.judge().findings == []


def test_an_interface_that_fails_without_the_plugin_too_is_the_hosts_fault(copy_of):
    copy = copy_of("client-throws")
    for visit in copy.root.glob("controls/*/browser.visit.json"):
        visit.write_bytes((copy.cell / "browser/browser.visit.json").read_bytes())

    assert (copy.judge().blame, list(flagged(cell_of(copy.judge())))) == ("host", ["browser.control"])


def test_a_host_stopped_while_its_launcher_was_busy_has_still_booted(copy_of):
    copy = copy_of("ok-plain")
    copy.set_step("second-start", exit=13)

    assert copy.judge().findings == []


def test_a_warning_of_a_later_attempt_is_not_lost(copy_of):
    copy = copy_of("ok-plain")
    for name in ("main", "api"):
        shutil.copytree(copy.cell / name, copy.cell / "attempt-2" / name)
    copy.edit("attempt-2/main/boot.probe.json", lambda report: report.update(stop={"how": "lingering"}))
    second = {"folder": f"cells/{copy.id}/attempt-2"}
    copy.edit("cell.json", lambda record: record["attempts"].append(record["attempts"][0] | second))

    assert list(flagged(cell_of(copy.judge()))) == ["shutdown.kept-alive"]


def test_a_group_that_failed_or_waits(copy_of):
    for state, check in (
        ({"state": "failed", "error": "Error: no room"}, "boot.row-failed"),
        ({"state": "pending", "missing": ["x"]}, "boot.row-pending"),
    ):
        copy = copy_of("ok-group", WHEEL)
        own = {row.id for row in Evidence(copy.root).package(copy.judge().plugin.sha256).patch.inserted}
        copy.edit(
            "main/boot.probe.json",
            lambda report, own=own, state=state: next(
                row for row in report["rows"] if row.get("group") and row["id"] in own
            ).update(state),
        )

        assert list(flagged(cell_of(copy.judge()))) == [check]


def test_a_row_or_a_tool_that_is_expected_and_absent(copy_of):
    copy = copy_of("ok-tool")
    copy.set_scenario(expect={"rows": ["other-row"], "tools": ["sample_echo", "other_tool"]})

    found = flagged(cell_of(copy.judge()))

    assert "rows: sample-ok-tool" in found["expect.row"] and "adds: sample_echo" in found["expect.tool"]


def test_a_removal_that_fails(copy_of):
    copy = copy_of("ok-plain")
    copy.set_step("remove", exit=1)
    (copy.cell / "main/remove.stderr").write_text("Error: the manifest is broken")

    assert "manifest is broken" in flagged(cell_of(copy.judge()))["removal.remove"]


def test_a_dialogue_that_ends_early(copy_of):
    copy = copy_of("ok-plain")
    copy.set_scenario(terminal=True, dialogue=[{"expect": "Name?"}, {"expect": "Hello"}])
    (copy.cell / "main/boot.played.json").write_text("1")

    assert "'Hello' (line 2" in flagged(cell_of(copy.judge()))["terminal.dialogue"]


def test_a_row_that_is_not_composed(copy_of):
    copy = copy_of("ok-plain")
    (copy.cell / "main/dump-added.stdout").write_bytes((copy.control / "dump.stdout").read_bytes())

    assert "cordis.patch.yml line 2" in flagged(cell_of(copy.judge()))["rows.missing"]


class TestPolicy:
    def test_an_ignore_passes_with_its_reason(self, copy_of):
        copy = copy_of("command-throws")
        copy.set_scenario(ignore=[{"check": "feature.broke", "reason": "broken on purpose"}])
        cell = cell_of(copy.judge())

        assert (cell["verdict"], flagged(cell)) == ("pass", {})
        assert "broken on purpose" in said(cell, "policy.ignored")

    def test_no_ignore_passes_a_host_that_did_not_start(self, copy_of):
        copy = copy_of("service-pending")
        copy.set_scenario(ignore=[{"check": name, "reason": "no"} for name in ("boot.row-pending", "boot.failed")])

        assert copy.judge().verdict == "fail"

    def test_warnings_can_fail(self, copy_of):
        copy = copy_of("timer-leak")
        assert copy.judge().verdict == "pass"
        copy.set_scenario(**{"fail-on": "warning"})

        assert (copy.judge().verdict, copy.judge().blame) == ("fail", "plugin")

    @pytest.mark.parametrize(("outcome", "verdict"), [("fail", "pass"), ("refused", "fail")])
    def test_an_expected_outcome_must_be_the_one_that_happens(self, copy_of, outcome, verdict):
        copy = copy_of("service-pending")
        copy.set_scenario(when=[{"hosts": "*", "outcome": outcome}])

        assert (copy.judge().verdict, copy.judge().observed) == (verdict, "fail")


@pytest.mark.parametrize(("bundled", "reported"), [(["shelf"], False), (True, False), (["shelf-extra"], True)])
def test_a_local_dependency_is_excused_only_if_that_very_package_is_bundled(copy_of, bundled, reported):
    copy = copy_of("ok-plain")
    copy.set_plugin(dependencies={"shelf": "workspace:*"}, bundleDependencies=bundled)
    copy.set_step("dump-added", exit=1)

    assert ("packaging.local-dependency" in flagged(cell_of(copy.judge()))) is reported


def test_many_local_dependencies_are_one_finding(copy_of):
    copy = copy_of("ok-plain")
    copy.set_plugin(dependencies={f"shelf-{number}": "workspace:*" for number in range(5)})
    copy.set_step("dump-added", exit=1)

    (found,) = [one for one in copy.judge().findings if one.check == "packaging.local-dependency"]
    assert '"shelf-2": "workspace:*" and 2 more' in found.message


def test_a_package_that_is_no_bundle_gets_no_warning_that_follows_from_that(copy_of):
    assert list(flagged(cell_of(copy_of("no-bundle-field", WHEEL).judge()))) == ["packaging.no-bundle"]


def test_a_failed_start_quotes_the_row_that_the_host_cannot_do_without(copy_of):
    copy = copy_of("ok-plain", WHEEL)
    rows = [("office", "Error: it always fails"), ("modules (required)", "Error: the real cause")]
    listing = "".join(f"  {row}\n    Package: @deepseek-ai/dsh-row\n    {error}\n" for row, error in rows)
    (copy.cell / "main/boot.stderr").write_text(f"dsh: startup failed\n\nFailed plugins (2):\n{listing}")
    copy.edit("main/boot.probe.json", lambda report: report.update(phase="started", rows=[]))
    copy.set_step("boot", exit=1)

    message = flagged(cell_of(copy.judge()))["boot.failed"]
    assert "the real cause" in message and "always fails" not in message
