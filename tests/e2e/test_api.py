"""The use of the host's API: in runs, in scans, and in `changes`."""

import json
import shutil
import tarfile

import pytest

from tests.support.api_samples import CALL_ID, FOUND, LIST, QUIET, STARTS, browser, sample_files, server
from tests.support.cases import CASES, assert_right
from tests.support.plugins import make_plugin, make_tarball, tarball
from tests.support.tool import NPM, PLUGINS, WHEEL, flagged, said

SCAN = ("--depth", "scan", "--jobs", "1")


def packed(tool, name, files):
    (path := tool.cwd / f"{name}.tgz").write_bytes(tarball(sample_files(name, files)))
    return path


def causes(cell):
    marks = {"error": "!", "warning": ""}
    return sorted(
        marks[f["severity"]] + f.get("cause", f["message"]) for f in cell["findings"] if f["severity"] in marks
    )


@pytest.mark.long
def test_each_way_to_write_a_use_or_a_guard(tool):
    samples = {f"found-{name}": sample for name, sample in FOUND.items()}
    samples |= {f"starts-{name}": sample for name, sample in STARTS.items()}
    samples |= {f"quiet-{name}": (files, []) for name, files in QUIET.items()}

    ran = tool.check(*(packed(tool, name, files) for name, (files, _) in samples.items()), *SCAN, host=WHEEL)

    assert {cell["plugin"]["name"]: causes(cell) for cell in ran.json["cells"]} == {
        name: sorted(wanted) for name, (_, wanted) in samples.items()
    }
    ranking = tool("report", ran.bundle).out.partition("Absent from the host")[2].splitlines()[2:4]
    users = sum(LIST in wanted for _, wanted in samples.values())
    assert ranking[0] == f"| `{LIST}` | 0.2.1-rc.2 (wheel) | {users} plugins |" and CALL_ID in ranking[1]
    older = tool.check(*(tool.cwd / f"found-{name}.tgz" for name in FOUND), *SCAN)
    assert [causes(cell) for cell in older.json["cells"]] == [[]] * len(FOUND)


def test_the_cases_are_judged_by_a_scan_alone(tool):
    names = [name for name, case in CASES.items() if case.get("group") == "api"]

    for host in (NPM, WHEEL):
        ran = tool.check(*(PLUGINS / name for name in names), *SCAN, host=host)

        for name, cell in zip(names, ran.json["cells"], strict=True):
            assert cell["rows"] == {"before": None, "after_add": None, "after_remove": None}
            assert_right(name, host, cell | {"rows": {"before": 0, "after_add": 1, "after_remove": 0}})
    assert not list(ran.folder.glob("cells/*/main")) and len(list(ran.folder.glob("controls/*/surface.json"))) == 1
    assert tool("audit", ran.bundle).code == ran.code == 1


def test_only_a_packages_browser_half_answers_to_the_suffix_client(tool):
    built_in, served = (f"@deepseek-ai/dsh-client-{name}/client" for name in ("ui-primitives", "locale"))
    plugin = packed(tool, "sample", browser(f"r=>{{r('{built_in}');r('{served}');return {{apply(){{}}}}}}"))

    assert causes(tool.check(plugin, *SCAN, host=WHEEL).cell) == [f"!browser module {built_in}"]


def test_the_hosts_own_packages_scan_clean(tool, real_host):
    folders = sorted((real_host[1].folder / "node_modules/.pnpm/node_modules/@deepseek-ai").iterdir())
    for folder in folders:
        with tarfile.open(tool.cwd / f"{folder.name}.tgz", "w:gz", compresslevel=1, dereference=True) as archive:
            archive.add(
                folder, "package", filter=lambda one: None if one.name.endswith((".ts", "node_modules")) else one
            )

    cells = tool.check(*(f"{folder.name}.tgz" for folder in folders), *SCAN).json["cells"]

    assert {cell["id"]: flagged(cell) for cell in cells if flagged(cell)} == {}
    assert sum(bool(cell["api"]) for cell in cells) > 150


def test_a_scan_runs_nothing_of_the_plugin(tool, registry):
    touch = f"touch {tool.cwd / 'ran'}"
    code = f"import fs from 'node:fs'\nfs.writeFileSync({json.dumps(str(tool.cwd / 'ran'))}, '')"
    scripts = dict.fromkeys(("prepare", "prepack", "postinstall"), touch)
    folder = make_plugin(tool.cwd / "folder", code=code, scripts=scripts)
    unbuilt = make_plugin(tool.cwd / "unbuilt", "unbuilt", exports="./lib/index.js", scripts=scripts)
    registry.publish(sample_files("stranger", {"index.js": code}))

    ran = tool.check(folder, unbuilt, "stranger", *SCAN)

    assert [cell["verdict"] for cell in ran.json["cells"]] == ["pass", "inconclusive", "pass"]
    assert not (tool.cwd / "ran").exists()
    assert "cannot build" in tool.check(folder, *SCAN, "--build").err


def test_a_source_map_gives_the_place(tool):
    files = server("ctx.sessionPersistence.listSnapshots()")
    files["index.js"] += "//# sourceMappingURL=maps/index.map\n"
    files["maps/index.map"] = json.dumps(
        {"version": 3, "sources": ["../src/a.ts"], "names": [], "mappings": ";;;AAyCA"}
    )

    (found,) = tool.check(packed(tool, "mapped", files), *SCAN, host=WHEEL).cell["findings"]

    assert found["at"] == ["src/a.ts:42", "index.js:4"] and "src/a.ts:42" in found["message"]


def test_code_that_cannot_be_read_is_not_observed(tool):
    reasons = {
        "does not parse": "const = 1",
        "nested past": "x" + "+x" * 6000,
        "past the limit of 32": " " * 33 * 2**20,
    }
    plugins = [
        packed(tool, f"unread-{number}", server("", "import './a.js'", a_js=code))
        for number, code in enumerate(reasons.values())
    ]

    cells = tool.check(*plugins, *SCAN).json["cells"]

    for reason, cell in zip(reasons, cells, strict=True):
        assert (cell["verdict"], cell["blame"]) == ("inconclusive", "tool")
        assert "not observed in a.js" in said(cell, "api.unobserved") and reason in said(cell, "api.unobserved")
    assert tool.install(plugins[0]).cell["verdict"] == "pass"


def test_what_a_neighbour_offers_is_not_absent(tool):
    user = make_tarball(tool.cwd / "user.tgz", "user", "export const inject = ['shelf']\nexport function apply() {}")
    owner = make_tarball(tool.cwd / "owner.tgz", "owner", "export const apply = (ctx) => ctx.provide('shelf', {})")

    assert "shelf" in tool.check(user, *SCAN).said("api.load")
    assert not tool.check(user, "--with", owner, *SCAN).flagged


@pytest.mark.long
def test_no_new_claim_is_written_over_an_absent_use(tool):
    plugin = shutil.copytree(PLUGINS / "api-member-gone", tool.cwd / "plugin")

    def claimed(scenario):
        ran = tool.scenario(plugin, scenario, "--no-features", host=WHEEL)
        written = tool("claims", plugin, ran.bundle, "--write")
        return json.loads((plugin / "package.json").read_bytes())["dsh"]["compatibility"].get("dshReleases"), written

    releases, written = claimed("")
    assert releases is None and written.code == 0 and "listSnapshots" in written.out
    ignored = '[[ignore]]\ncheck = "api.absent"\nreason = "That tool is off on 0.2."'
    assert claimed(ignored)[0] == {"0.2.1-rc.2": "compatible"}


def test_changes_between_two_releases(tool):
    ran = tool("changes", NPM, WHEEL, "--json")

    changes = {(one["kind"], one["owner"], one["name"]): one for one in ran.json["changes"]}
    assert (ran.code, ran.json["old"], ran.json["new"]) == (0, NPM, "0.2.1-rc.2")
    assert changes["export", "@deepseek-ai/dsh-session", "isJsonValue"]["now"] == "@deepseek-ai/dsh-util-values"
    assert changes["export", "@deepseek-ai/dsh-llm", "CallId"]["likely"] == "ToolCallId"
    assert changes["service", "", "uiSession"]["change"] == "added"
    assert {kind for kind, _, _ in changes} == {"package", "export", "service", "member", "event", "slot", "module"}
    # These left the host's catalogue, and still exist.
    assert not changes.keys() & {("member", "settings", "writable"), ("member", "sessionPersistence", "locate")}
    assert tool("changes", NPM, NPM, "--json").json["changes"] == []


def test_changes_for_one_plugin(tool):
    ran = tool("changes", NPM, WHEEL, PLUGINS / "api-lazy-import", "--json")

    (change,) = ran.json["changes"]
    assert (ran.code, change["name"], change["change"], change["at"]) == (1, "isJsonValue", "moved", ["index.js:10"])
    guarded = tool("changes", NPM, WHEEL, PLUGINS / "ok-api-guarded")
    assert guarded.code == 0 and "listSnapshots" in guarded.out.partition("prepared")[2]
    assert "new there: listGenerations, stat, " in guarded.out
    of_page = tool("changes", NPM, WHEEL, PLUGINS / "api-client-module-gone").out
    assert "prepared" not in of_page and "dsh-client-runtime" in of_page
    markdown = tool("changes", NPM, WHEEL, PLUGINS / "api-slot-gone", "--format", "markdown").out
    assert "- `slot settings.plugin.item`, perhaps now `plugins.item`, at `client.js:11`" in markdown


@pytest.mark.parametrize(
    ("wanted", "hosts"),
    [(">=0.1.5-0 <0.2.2-0", ["0.1.5-rc.1", "0.2.1-rc.2"]), ("<=0.1.2rc1 >=0.1.2rc1", ["0.1.2-rc.1"])],
)
def test_a_range_of_wheels(tool, wanted, hosts):
    ran = tool("plan", PLUGINS / "ok-plain", "--host", f"wheel:{wanted}")

    assert set(ran.out.split()) >= {f"sample-ok-plain-1.0.0_on_wheel-{host}" for host in hosts}
    assert "_on_npm" not in ran.out and ("0.1.2-rc.1" in ran.out) == ("0.1.2-rc.1" in hosts)


def test_a_seam_on_a_module_of_the_page_is_read_in_the_page(tool):
    seams = {"text": "IconPlusOutline16", "export": "Button"}
    scenario = "".join(
        f'[[seam]]\npackage = "@deepseek-ai/dsh-client-ui-primitives"\n{key} = "{name}"\n'
        for key, name in seams.items()
    )

    assert list(tool.start_only(PLUGINS / "ok-plain", scenario).cell["seams"].values()) == ["present", "present"]


def test_an_event_that_only_a_chunk_of_the_hosts_code_names_is_present(tool, tmp_path):
    code = "export const apply = (ctx) => { ctx.on('session/event', () => {}) }"

    ran = tool.check(make_tarball(tmp_path / "p.tgz", code=code), "--depth", "scan", host=WHEEL)

    assert ran.cell["api"] == {"event session/event": "present"}
