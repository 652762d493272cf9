"""A catalogue: DeepSeek's market index as its list, and a static site as its report."""

import html
import json
import re
from xml.etree import ElementTree

import pytest

from dsh_installcheck.commands.selection import read_plugin_list
from dsh_installcheck.errors import InputError
from dsh_installcheck.provision.plugins.fetch import describe
from dsh_installcheck.provision.plugins.spec import PluginRef
from dsh_installcheck.report.site import path_of
from tests.support.bundles import cell_id, copy_cells
from tests.support.plugins import write_folder
from tests.support.tool import NPM, ROOT, WHEEL

COMMIT = "a" * 40


def index(*plugins):
    listed = [
        {"name": name, "icon": "", "versions": [{"version": number, "source": source} for number, source in versions]}
        for name, *versions in plugins
    ]
    return json.dumps({"format": 1, "plugins": listed}, indent=1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_market_index_names_the_newest_version_of_each_plugin(tmp_path, encoding):
    npm, git = {"type": "npm"}, {"type": "git", "url": "https://git.example/a/b", "commit": COMMIT, "path": "sub"}
    text = index(("@a/one", ("1.9.0", npm), ("1.10.0", npm)), ("two", ("1.0.0", git)))
    (file := tmp_path / "index.json").write_text(text, encoding, newline="\r\n")

    assert list(read_plugin_list(file)) == ["@a/one@1.10.0", f"git+https://git.example/a/b#{COMMIT}&path:/sub"]


@pytest.mark.parametrize("text", ['{"format": 2, "plugins": []}', "[", index(("../home", ("1.0.0", {"type": "npm"})))])
def test_a_bad_index_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="is not a market index of format 1"):
        read_plugin_list(write_folder(tmp_path, {"index.json": text}) / "index.json")


def test_each_plugin_has_a_page_a_badge_and_its_data(cli, recorded, tmp_path):
    ids = [cell_id(recorded, name, host) for name in ("ok-plain", "export-removed") for host in (NPM, WHEEL)]
    site = write_folder(tmp_path / "site", {"CNAME": "plugins.example"})
    cli("report", ROOT / "tests/bundles/fe27488/passing.tar.gz", "--format", "site", "--out", site)
    assert [path.name for path in site.glob("evidence/*")] == ["passing.tar.gz"]

    links = ("--bundle-url", "https://files.example/b.tar.gz", "--tool-url", "https://tool.example")
    ran = cli("report", copy_cells(recorded, ids, tmp_path / "bundle"), "--format", "site", "--out", site, *links)

    folder = site / "plugins" / "sample-export-removed"
    assert ran.code == 0 and (site / "CNAME").exists() and len(list(site.glob("plugins/*"))) == 2
    result = json.loads((folder / "result.json").read_bytes())
    assert (result["verdict"], [one["host"]["version"] for one in result["works_on"]]) == ("fail", [NPM])
    assert json.loads((folder / "badge.json").read_bytes())["message"] in "".join(
        ElementTree.parse(folder / "badge.svg").getroot().itertext()
    )
    assert all(f'href="{address}"' in (folder / "index.html").read_text("utf-8") for address in links[1::2])


def test_a_folder_of_other_files_and_an_address_that_is_code_are_refused(cli, copy_of, tmp_path):
    bundle, folder = copy_of("ok-plain").root, write_folder(tmp_path / "mine", {"plugins/keep.txt": ""})

    assert cli("report", bundle, "--format", "site", "--out", folder).code == 2
    assert (folder / "plugins/keep.txt").exists()
    assert cli("report", bundle, "--format", "html", "--tool-url", "javascript:alert(1)").code == 2


def test_a_name_becomes_a_harmless_folder_of_its_own():
    names = ["plain", "Plain", "../plain", "con", "a b#?%<", "plain.", "@scope/plain", "@scope/../plain", "x" * 300]

    paths = list(map(path_of, names))

    assert len({path.lower() for path in paths}) == len(names) and {"plain", "@scope/plain"} < set(paths)
    assert [path for path in paths if set(path) & set(" #?%<.") or len(path) > 100 or path == "con"] == []


@pytest.mark.parametrize(
    ("source", "spec", "packed_by", "address"),
    [
        ("registry", "sample-ok-plain@1.0.0", "", "sample-ok-plain@1.0.0"),
        ("private registry", "sample-ok-plain@1.0.0", "", None),
        ("git", f"https://git.example/a#{COMMIT}", "git", f"'git+https://git.example/a#{COMMIT}'"),
        ("url", "https://files.example/a.tgz", "", "https://files.example/a.tgz"),
        ("folder", "ok-plain", "npm", None),
        ("tarball", "a.tgz", "", None),
        ("git", f"https://git.example/a#{COMMIT}", "npm", None),
        ("git", f"https://git.example/a#{COMMIT[:7]}", "git", None),
        ("url", describe(PluginRef("url", "https://files.example/a.tgz?version=1", "a")).spec, "", None),
    ],
)
def test_only_an_address_that_gave_the_checked_bytes_is_offered(cli, copy_of, source, spec, packed_by, address):
    copy = copy_of("ok-plain")
    origin = {"source": source.removeprefix("private "), "is_published": source == "registry"}
    copy.edit("cell.json", lambda cell: cell["plugin"].update(origin, spec=spec, packed_by=packed_by))
    (tarball,) = copy.root.glob("plugins/*")

    ran = cli("report", copy.sound(), "--format", "site", "--out", "site")

    folder, add = ran.cwd / "site/plugins/sample-ok-plain", "dsh plugin --profile web add "
    page = html.unescape((folder / "index.html").read_text("utf-8"))
    assert re.findall(f'class="command">{add}([^<]+)', page) == [address or f"./plugins/{tarball.name}"]
    assert json.loads((folder / "result.json").read_bytes())["works_on"][0]["install"] == (address and add + address)
