"""What users type and save."""

import pytest

from dsh_installcheck.commands.selection import read_plugin_list
from dsh_installcheck.formats.host_spec import HostSpec, parse_host
from dsh_installcheck.formats.versions import npm_order
from dsh_installcheck.scenario.file import load_scenario
from dsh_installcheck.scenario.model import Expect, ExpectChanges, Scenario, Seam, When
from tests.support.plugins import make_plugin, plugin_files, tarball, write_folder
from tests.support.tool import NPM, ROOT

SCENARIO = (ROOT / "scenarios" / "example.toml").read_text()

# A whole commit id is not looked up, so these tests ask no server.
COMMIT = "abc12" * 8


@pytest.mark.parametrize(
    ("files", "arguments", "complaint"),
    [
        ({}, ["empty"], "no package.json"),
        ({"p/package.json": '{"name": "a",}'}, ["p"], "not valid JSON"),
        ({"p/package.json": "[]"}, ["p"], "JSON object"),
        ({"p/package.json": '{"name": "../x", "version": "1.0.0"}'}, ["p"], '"name"'),
        ({"p/package.json": '{"name": "a"}'}, ["p"], '"version"'),
        ({"p/package.json": "{}".encode("utf-16")}, ["p"], "UTF-8"),
        ({"p.tgz": "text"}, ["p.tgz"], "not a readable .tgz"),
        ({"p.tgz": tarball(plugin_files())[:-9]}, ["p.tgz"], "not a readable .tgz"),
        ({"p.tgz": tarball({"index.js": ""})}, ["p.tgz"], "no package.json"),
        ({}, ["./absent"], "no folder or file"),
        ({}, ["not a spec!"], "not a folder"),
        ({}, ["--host", "0.1"], "not a full version"),
        ({}, ["--host", "wheel:latest"], "full version"),
        ({}, ["--host", "path:absent"], "no dsh executable"),
        ({}, ["--node", "20"], "22.19"),
        ({}, ["--pnpm", "9"], "10, 11, 12"),
        ({}, ["--timeout", "0"], "timeout"),
        ({}, ["--timeout", "nan"], "timeout"),
        ({}, ["--jobs", "0"], "--jobs"),
        ({}, ["--shard", "3/2"], "I/N"),
        ({}, ["--profile", "../up"], "profile name"),
        ({}, ["--user-patch", "absent.yml"], "no file"),
        ({}, ["--since", "absent.tar.gz"], "no bundle"),
        ({}, ["--scenario", "absent.toml"], "Cannot read"),
        ({"list": "# nothing"}, ["--plugins", "list"], "lists no plugin"),
    ],
)
def test_bad_input_is_one_sentence(cli, tmp_path, files, arguments, complaint):
    make_plugin(tmp_path)
    (tmp_path / "empty").mkdir()
    write_folder(tmp_path, files)

    ran = cli("run", "--host", NPM, *arguments, "--json")

    assert (ran.code, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert complaint in ran.err
    assert not list(tmp_path.glob("evidence/runs/incomplete-*"))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("hosts = [", "not valid TOML"),
        ("hosts =\u00a0[]", r"hosts =\xa0[]"),
        ("\r\n", "is empty"),
        ('host = ["1.0.0"]', "nearest known key is 'hosts'"),
        ("allow_builds = []", "'allow-builds'"),
        ("[[turn]]\ncall = { tools = 'a' }", "nearest known key is 'turn.call.tool'"),
        ("[expect]\nhosts = []", "move 'hosts' above"),
        ('hosts = "1.0.0"', "Expected `array`, got `str` at `hosts`"),
        ('depth = "deep"', "depth"),
        ("[[seam]]\npackage = 'a'", "either `export` or `text`"),
        ("[[turn]]\nresult = 'a'", "needs a `call`"),
        ("[expect]\nrequests = 1", "no [[turn]]"),
        ("[[ignore]]\ncheck = 'rows.unique'", "reason"),
        ("[[ignore]]\ncheck = 'rows.uniq'\nreason = 'r'", "'rows.unique'"),
        ("[[ignore]]\ncheck = 'install.add'\nreason = 'r'", "cannot be ignored"),
        ("[[ignore]]\ncheck = 'host.broken'\nreason = 'r'", "cannot be ignored"),
        ("depth = 'boot'".encode("utf-16"), "not UTF-8"),
        ("depth = 'boot'".encode("utf-16-le"), "not UTF-8"),
        ("# 插件".encode("gbk"), "not UTF-8"),
    ],
)
def test_a_bad_scenario_names_its_fault(cli, tmp_path, text, complaint):
    write_folder(make_plugin(tmp_path), {"s.toml": text})

    ran = cli("run", "--scenario", "s.toml")

    assert (ran.code, ran.err.count("\n")) == (2, 1) and complaint in ran.err


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \t\n").rstrip(),
        lambda text: text.replace('"example"', "'.\\example'"),
    ],
)
def test_a_scenario_is_the_same_however_it_is_saved(tmp_path, save):
    folder = write_folder(
        tmp_path / "我的 scenarios", {"a.toml": SCENARIO, "a.txt": save(SCENARIO), "example/package.json": ""}
    )

    assert load_scenario(folder / "a.txt") == load_scenario(folder / "a.toml")
    assert load_scenario(folder / "a.toml").plugin == str(folder / "example")


@pytest.mark.parametrize("path", sorted(ROOT.glob("scenarios/*.toml")), ids=lambda path: path.name)
def test_the_committed_scenarios_load(path):
    assert load_scenario(path).hosts


def test_the_command_line_wins_and_hosts_default_to_those_declared(cli, tmp_path):
    releases = {"0.2.0-rc.10": "compatible", "0.2.0-rc.2+": "compatible", "0.1.0": "incompatible"}
    make_plugin(tmp_path, dsh={"compatibility": {"dshReleases": releases}})
    (tmp_path / "s.toml").write_text('hosts = ["1.0.0"]')

    def hosts(*arguments):
        return [cell["host"] for cell in cli("plan", "--json", *arguments).json["include"]]

    assert hosts() == ["0.1.0", "0.2.0-rc.2", "0.2.0-rc.10"]
    assert hosts("--scenario", "s.toml") == ["1.0.0"]
    assert hosts("--scenario", "s.toml", "--host", "v2.0.0", "--host", "2.0.0") == ["2.0.0"]


def test_shards_split_a_plan_stably(cli, tmp_path):
    def shard(count, number):
        (tmp_path / "list").write_text("".join(f"plugin-{n}@1.0.0\n" for n in range(count)))
        return set(cli("plan", "--plugins", "list", "--host", NPM, "--shard", f"{number}/3").out.split())

    parts = [shard(60, number) for number in (1, 2, 3)]

    assert sum(map(len, parts)) == len(set().union(*parts)) == 60 and all(parts)
    assert parts[0] <= shard(90, 1)


def test_a_plugin_list(tmp_path):
    write_folder(tmp_path, {"list": "\ufeff# all\r\n\r\n a@1.0.0 \t# why\r\ngit+file:///r#v1\r\n./local\r\n"})

    assert list(read_plugin_list(tmp_path / "list")) == ["a@1.0.0", "git+file:///r#v1", str(tmp_path / "local")]


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        (" v0.1.7-rc.2 ", HostSpec("npm", "version", "0.1.7-rc.2")),
        ("wheel:0.2.1rc2", HostSpec("wheel", "version", "0.2.1-rc.2")),
        ("next", HostSpec("npm", "tag", "next")),
        (">=0.1.5-rc.1 <0.2.0", HostSpec("npm", "range", ">=0.1.5-rc.1 <0.2.0")),
        ("0.1.x", HostSpec("npm", "range", "0.1.x")),
    ],
)
def test_host_specs(text, spec):
    assert parse_host(text) == spec


def test_versions_sort_as_npm_sorts_them():
    ordered = ["0.1.5-0", "0.1.5-alpha.1", "0.1.5-beta", "0.1.5-rc.2", "0.1.5-rc.10", "0.1.5", "0.1.10", "0.2.0-rc.1"]

    assert sorted(set(ordered), key=npm_order) == ordered != sorted(ordered)


def test_when_replaces_expectations_one_by_one():
    when = When("<1", expect=ExpectChanges(session_format=0), profile="old")
    scenario = Scenario(expect=Expect(tools=["a"], session_format=4), when=[when], seam=[Seam("p", "e", hosts=">=1")])

    old, new = scenario.for_host({"<1"}), scenario.for_host({">=1"})

    assert (old.expect, old.profile, old.seam) == (Expect(tools=["a"], session_format=0), "old", [])
    assert (new.expect, new.profile, new.seam) == (scenario.expect, None, scenario.seam)


@pytest.mark.parametrize(
    ("spec", "pinned"),
    [
        (f"github:o/r#{COMMIT}", f"#{COMMIT}"),
        (f"github:o/r#path:/packages/a/&{COMMIT}", f"#{COMMIT}&path:/packages/a"),
        (f"https://github.com/o/r/tree/{COMMIT}/packages/a#readme", f"#{COMMIT}&path:/packages/a"),
        (f"https://github.com/o/r/tree/{COMMIT}", f"#{COMMIT}"),
    ],
)
def test_the_ways_to_name_a_folder_of_a_repository(cli, spec, pinned):
    (cell,) = cli("plan", spec, "--host", "0.1.0-rc.8", "--json").json["include"]

    assert cell["plugin"] == f"git+https://github.com/o/r{pinned}"


@pytest.mark.parametrize(("shorthand", "site"), [("gitlab", "gitlab.com"), ("bitbucket", "bitbucket.org")])
def test_the_shorthands_of_other_forges(cli, shorthand, site):
    (cell,) = cli("plan", f"{shorthand}:o/r#{COMMIT}", "--host", "1.0.0", "--json").json["include"]

    assert cell["plugin"].removesuffix(f"#{COMMIT}").removesuffix(".git") == f"git+https://{site}/o/r"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('env = { HOME = "/elsewhere" }', "cannot set HOME"),
        ('env = { "NO NAME" = "1" }', "env"),
        ('[[step]]\nclick = "a"\npress = "b"', "exactly one"),
        ('[[expect.route]]\npath = "/a"\nsend = "b"', "POST"),
        ('[[expect.route]]\npath = "/a"\nafter-turns = true', "no [[turn]]"),
        ('[[turn]]\nmodel-error = {}\ncall = { tool = "a" }', "times"),
        ('[session]\nstart-from = "absent.jsonl"\n[[turn]]', "no file"),
    ],
)
def test_a_scenario_that_cannot_be_played(cli, tmp_path, text, complaint):
    (tmp_path / "s.toml").write_text(text)

    ran = cli("plan", f"github:o/r#{COMMIT}", "--host", "1.0.0", "--scenario", "s.toml")

    assert ran.code == 2 and complaint in ran.err
