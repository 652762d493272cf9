import re
from xml.etree import ElementTree

import pytest
from msgspec import structs

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.formats.digests import file_digest
from dsh_installcheck.judge.standing import runs_of
from dsh_installcheck.report.code_places import annotations
from dsh_installcheck.report.wording import causes
from tests.support.bundles import cell_id, copy_cells, inconclusive
from tests.support.github import GitHub
from tests.support.tool import NPM, ROOT, WHEEL

HOSTILE = (
    "<img src=x onerror=alert(1)> | `code` [a](b) @someone \x1b[2J\x00 ]]> <!-- dsh-installcheck:end --> ##[error]"
)
START, END = "<!-- dsh-installcheck:start -->", "<!-- dsh-installcheck:end -->"


@pytest.fixture
def hostile(copy_of):
    copy = copy_of("inject-callback-throws")
    copy.edit("main/boot.probe.json", lambda report: report["nested"][0].update(error=HOSTILE))
    copy.set_scenario(ignore=[{"check": "shutdown.leak", "reason": "known <helper>"}])
    return copy.sound()


def test_the_release_table(cli, copy_of):
    copy = copy_of("ok-plain", WHEEL)
    result = copy.judge()

    line = f"| 0.2.1-rc.2 (wheel) | pass | 4 | - | 0 → 1 → 0 | started | passed | {result.date} |"
    line += f" `{result.host.digest[:12]}` |"
    assert line in cli("report", copy.root).out.splitlines()


def test_two_tarballs_of_one_version_make_one_table(cli, copy_of):
    first, second = copy_of("ok-plain"), copy_of("ok-plain", WHEEL)
    second.repack()

    out = cli("report", first.root, second.sound()).out

    assert out.count("tarball `") == 2 and "| Plugin |" not in out


def test_plugin_text_stays_text_in_markdown_and_on_the_console(cli, hostile):
    (line,) = [line for line in cli("report", hostile).out.splitlines() if "onerror" in line]

    assert line.split("``")[1].count("onerror") == 1 and "onerror" not in line.split("``")[0] + line.split("``")[2]
    assert END not in line and "\x1b" not in line
    assert "##[" not in cli("audit", hostile).out


@pytest.mark.parametrize("kind", ["markdown", "junit", "html"])
def test_every_report_gives_the_reason_for_an_ignore(cli, hostile, kind):
    out = cli("report", hostile, "--format", kind).out

    assert "known <helper>" in out if kind == "markdown" else "known &lt;helper&gt;" in out and "<img src=x" not in out


def test_junit_tells_failures_from_inconclusive_cells(cli, copy_of, hostile):
    out = cli("report", copy_of("ok-plain").root, hostile, inconclusive(copy_of("ok-tool")), "--format", "junit").out

    suite = ElementTree.fromstring(out).find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert "<img src=x" in suite.find(".//failure").get("message")


def test_the_badge_and_the_predicate(cli, copy_of):
    good, bad, unknown = copy_of("ok-plain").root, copy_of("late-crash").root, inconclusive(copy_of("ok-tool"))

    assert cli("report", good, "--format", "badge").json == {
        "schemaVersion": 1,
        "label": "dsh",
        "message": f"{NPM} (npm)",
        "color": "brightgreen",
    }
    assert [cli("report", bundle, "--format", "badge").json["color"] for bundle in (bad, unknown)] == ["red", "yellow"]
    assert cli("report", good, bad, "--format", "predicate").json["result"] == "FAILED"
    assert cli("report", unknown, "--format", "predicate").code == 3 and not list(unknown.rglob("statement.json"))
    assert cli("report", good, "--subject", next(good.glob("plugins/*"))).code == 0
    assert cli("report", good, "--subject", next(bad.glob("plugins/*"))).code == 2


def test_a_marked_section_is_rewritten_and_nothing_else(cli, hostile, tmp_path):
    document = tmp_path / "table.md"
    before, after = "\ufeff# Title \r\n\r\n".encode(), b"\r\ncaf\xe9\r\n"
    document.write_bytes(original := before + f"{START}\r\nold\r\n{END}".encode() + after)
    assert (cli("report", hostile, "--update", document, "--check").code, document.read_bytes()) == (1, original)

    assert cli("report", hostile, "--update", document).code == 0

    written = document.read_bytes()
    assert written.startswith(before) and written.endswith(after) and written.count(b"\n") == written.count(b"\r\n")
    assert cli("report", hostile, "--update", document, "--check").code == 0
    document.write_text("no marks")
    assert (cli("report", hostile, "--update", document).code, document.read_text()) == (2, "no marks")


def test_a_fleet_is_grouped_by_cause(cli, recorded):
    out = cli("report", recorded.root).out

    assert "- 2 plugins: The plugin imports an export that this release does not have." in out
    assert "- 2 plugins: A file that the plugin needs is in its folder but not in its tarball." in out
    assert (
        "(`admission.refused`) Commonest: `a second try could not show whether it works (1), it works, "
        "and only its range is too narrow (1)`."
    ) in out


def test_plugins_that_throw_the_same_error_are_counted_together_once_each(cli, copy_of):
    copies = [copy_of(name, host) for name in ("ok-plain", "ok-tool") for host in (NPM, WHEEL)]
    for copy in copies:
        name = copy.judge().plugin.name
        copy.edit(
            "main/boot.probe.json",
            lambda report, name=name: next(row for row in report["rows"] if row["name"] == name).update(
                state="failed", error=f"Error: {name} has no webServer\n    at {name}/index.js"
            ),
        )

    out = cli("report", *(copy.sound() for copy in copies), inconclusive(copy_of("late-crash"))).out

    assert "(`boot.row-failed`) Commonest: `the plugin has no webServer (2)`." in out
    assert "- 1 plugin, inconclusive: The registry does not serve this dsh release." in out


class TestDiff:
    def test_a_regression_names_the_package_and_the_node_that_moved(self, cli, copy_of):
        old, new = copy_of("ok-plain"), copy_of("ok-plain")
        (lock,) = new.root.glob("hosts/*/pnpm-lock.yaml")
        lock.write_text(lock.read_text().replace("@deepseek-ai/cordis@4.0.1", "@deepseek-ai/cordis@4.0.4"))
        digest = file_digest(lock)
        lock.parent.rename(lock.parent.with_name(digest))
        new.edit(
            "cell.json",
            lambda record: (record["host"].update(digest=digest), record["toolchain"].update(node="99.0.0")),
        )
        new.edit("main/boot.probe.json", lambda report: report.update(node="v99.0.0"))
        new.set_step("boot", exit=1)

        worse, better = cli("diff", old.root, new.sound(), "--json"), cli("diff", new.root, old.root, "--json")

        (change,) = worse.json["regressed"]
        assert (
            worse.code == 1
            and change["moved"][0] == "@deepseek-ai/cordis 4.0.1 -> 4.0.4"
            and change["moved"][1].endswith("99.0.0")
        )
        assert (better.code, len(better.json["fixed"])) == (0, 1)

    def test_an_inconclusive_cell_is_no_regression(self, cli, copy_of):
        ran = cli("diff", copy_of("ok-plain").root, inconclusive(copy_of("ok-plain")), "--json")

        assert (ran.code, ran.json["regressed"], len(ran.json["inconclusive"])) == (0, [], 1)

    def test_a_failure_on_a_new_host_names_dsh(self, cli, copy_of, recorded, tmp_path):
        both = copy_cells(
            recorded, [cell_id(recorded, "export-removed", host) for host in (NPM, WHEEL)], tmp_path / "both"
        )

        ran = cli("diff", copy_of("export-removed").root, both)

        assert (
            ran.code == 1 and f"moved: dsh {NPM} (npm) -> 0.2.1-rc.2 (wheel)" in ran.out and "unchanged: 1" in ran.out
        )


def test_one_tracking_issue_is_open_exactly_while_a_cell_fails(cli, copy_of, tmp_path, monkeypatch):
    github = GitHub(tmp_path / "github")
    monkeypatch.setenv("PATH", str(github.folder))
    passing, failing, unknown = copy_of("ok-plain").root, copy_of("ok-plain"), inconclusive(copy_of("ok-plain"))
    failing.set_step("boot", exit=1)

    counts = [
        (cli("track", bundle).code, len(github.state["issues"]))
        for bundle in (unknown, failing.sound(), failing.root, unknown, passing)
    ]

    assert counts == [(0, 0), (0, 1), (0, 1), (0, 1), (0, 0)]
    assert [call[1] for call in github.state["calls"] if call[1] != "list"] == ["create", "edit", "close"]


def test_the_report_can_stand_for_a_compatibility_page(cli, copy_of):
    old, new = copy_of("ok-plain"), copy_of("ok-plain", WHEEL)

    out = cli("report", old.root, new.root).out

    assert f"the oldest that works is {NPM}, and the newest 0.2.1-rc.2." in out
    (line,) = (line for line in out.splitlines() if "(wheel) | 24." in line)
    assert "linux" in line and "a second start, removing it | - |" in line
    assert all(file_digest(copy.root / "SHA256SUMS") in out for copy in (old, new))


def test_an_earlier_versions_failure_stays_out_of_this_versions_table(cli, copy_of):
    earlier, now = copy_of("ok-plain", WHEEL), copy_of("ok-plain")
    earlier.repack(version="0.9.0")

    ran = cli("report", earlier.sound(), now.root)

    assert "0.9.0" not in ran.out and ": 1 passed." in ran.out and "Left out: 1 cell" in ran.err


@pytest.mark.parametrize(
    "command", [["audit"], *(["report", "--format", kind] for kind in ("markdown", "html", "badge", "junit"))]
)
@pytest.mark.parametrize("depth", ["scan", "install"])
def test_a_pass_of_a_plugin_that_was_never_started_says_so(cli, copy_of, command, depth):
    if depth == "install":
        (copy := copy_of("ok-plain")).make_shallow()
    bundle = copy.sound() if depth == "install" else ROOT / "tests" / "bundles" / "fe27488" / "scan.tar.gz"

    ran = cli(*command, bundle)

    assert ran.code == 0 and f"{depth} only" in ran.out and "brightgreen" not in ran.out
    assert not re.search(r"\| pass \||pill pass\"><span lang=\"en\">pass<|passed\.|: +pass \(ruleset", ran.out)


def test_what_was_run_comes_from_the_record(cli, copy_of):
    refused = copy_of("peer-range-stale", WHEEL)

    (line,) = (line for line in cli("report", refused.root).out.splitlines() if "(wheel) | 24." in line)

    ran, not_run = line.split(" | ")[-2:]
    assert ran == "reading its code, installing it (failed)"
    assert not_run.startswith("starting dsh with it, a conversation") and "(the check stopped earlier)" in not_run


def test_a_boot_that_worked_is_not_called_failed(cli, copy_of):
    for name, boot in (("second-start-fails", "started"), ("late-crash", "failed")):
        assert re.search(rf"\| fail \|.*→ 0 \| {boot} \|", cli("report", copy_of(name).root).out)


@pytest.mark.parametrize("bundle", ["c971329/passing", "fe27488/passing"])
def test_what_an_older_release_lacked_is_not_observed(cli, bundle):
    out = cli("report", ROOT / "tests" / "bundles" / f"{bundle}.tar.gz").out

    assert re.search(r"calling its features[^|(]*\(not observed\)", out) and "features worked" not in out


def test_causes_that_differ_in_a_name_or_a_path_are_one(cli, copy_of):
    copies = [copy_of("inject-callback-throws") for _ in range(2)]
    for copy, name in zip(copies, ("left", "right"), strict=True):
        error = f"ReferenceError: {name} is not defined in /{name}/file.json"
        copy.edit("main/boot.probe.json", lambda report, error=error: report["nested"][0].update(error=error))
    results = [copy.judge() for copy in copies]
    results[1].plugin.name = "other"

    (cause,) = causes(results)

    assert cause.commonest == "ReferenceError: … is not defined in … (2)"


def test_a_cause_has_no_words_of_the_tool_inside_a_path(copy_of):
    copy = copy_of("inject-callback-throws")
    error = f"{(name := copy.judge().plugin.name)} cannot find '/node_modules/{name}/index.js'"
    copy.edit("main/boot.probe.json", lambda report: report["nested"][0].update(error=error))

    (cause,) = causes([copy.judge()])

    assert cause.commonest == "the plugin cannot find '/node_modules/…/index.js' (1)"


def test_annotations_keep_a_plugins_text_inside_one_command(cli, copy_of):
    copy = copy_of("inject-callback-throws")
    error = "100%0A\n::add-mask::x ##[error]y"
    copy.edit("main/boot.probe.json", lambda report: report["nested"][0].update(error=error))
    copy.edit("cell.json", lambda cell: cell["plugin"].update(directory="a,b:c\n::stop"))

    line, *others = cli("report", copy.sound(), "--format", "github").out.splitlines()

    assert all(other.startswith("::error file=a%2Cb") for other in others), others
    assert line.startswith("::error file=a%2Cb%3Ac%0A%3A%3Astop/index.js,line=") and "##[" not in line
    assert ",title=boot.nested-failed::" in line and "100%250A ::add-mask::x" in line


def test_annotations_say_how_many_github_would_drop(copy_of):
    copy = copy_of("inject-callback-throws")
    result = copy.judge()
    first = next(found for found in result.findings if found.severity == "error")
    result.findings = [
        structs.replace(first, severity=severity, at=[f"index.js:{line}"])
        for severity, count in (("error", 13), ("warning", 11))
        for line in range(1, count + 1)
    ]

    *shown, last = annotations(runs_of(Evidence(copy.root), [result]))

    assert [line.split()[0] for line in shown] == ["::error"] * 10 + ["::warning"] * 10
    assert last.startswith("::notice ") and "3 more errors and 1 more warning." in last


def test_an_inconclusive_cell_does_not_make_github_discard_the_faults_of_another(cli, copy_of):
    unsure, failing = inconclusive(copy_of("export-removed")), copy_of("export-removed", WHEEL).root

    alone, both = (
        cli("report", *bundles, "--format", "sarif").json["runs"][0] for bundles in ([unsure], [unsure, failing])
    )

    assert [run["invocations"][0]["executionSuccessful"] for run in (alone, both)] == [False, True]
    assert both["results"] and [one["level"] for one in both["invocations"][0]["toolExecutionNotifications"]] == [
        "warning"
    ]


def test_no_conversation_counts_for_a_plugin_that_did_not_start(copy_of):
    result = copy_of("export-removed", WHEEL).judge()

    assert result.steps["conversation"] == "not reached" and set(result.use.values()) == {"unknown"}
