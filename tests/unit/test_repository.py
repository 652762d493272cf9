"""Generated files, docs and committed evidence stay true."""

import gzip
import re

from dsh_installcheck.catalogue import checks
from dsh_installcheck.commands.arguments import build_parser
from dsh_installcheck.publishing.scaffold import TEMPLATES
from dsh_installcheck.scenario.file import json_schema
from tests.support.live import WEATHER
from tests.support.tool import EXAMPLE, ROOT
from tests.tools.generate import generated

SOURCE = "".join(path.read_text("utf-8") for path in (ROOT / "verify").rglob("*.py"))
PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def test_generated_files_are_current():
    stale = [name for name, text in generated().items() if (ROOT / name).read_bytes() != text.encode()]

    assert not stale, "run `nox -s generate`"


def test_the_catalogue_holds_exactly_the_checks_that_are_used():
    topics = "|".join({name.partition(".")[0] for name in checks()})
    used = set(
        re.findall(
            rf'"((?:{topics})\.(?!json|txt|tgz|py|stdout|toml|visit|played|mjs|js|png|html|yml)[a-z-]+)"', SOURCE
        )
    )

    assert used | {"expect.service", "expect.tool", "logs.stdout"} == set(checks())


def test_every_scenario_key_and_command_is_documented():
    keys = {key for shape in json_schema()["$defs"].values() for key in shape["properties"]}
    commands = re.findall(r"^    (\w+) ", build_parser().format_help(), re.M)

    assert [key for key in keys if not re.search(rf"[`\[{{\n .]{key}\b", PAGES[ROOT / "docs/scenarios.md"])] == []
    assert (
        len(commands) == 17 and [name for name in commands if f"`{name}" not in PAGES[ROOT / "docs/commands.md"]] == []
    )


def test_the_chinese_readme_has_the_same_commands():
    def commands(page):
        blocks = re.findall(r"```sh\n(.*?)```", PAGES[ROOT / page], re.S)
        inline = re.findall(r"`((?:dsh-installcheck|nox|pip) [^`]+)`", PAGES[ROOT / page])
        return [line.partition("#")[0].strip() for block in blocks for line in block.splitlines()], sorted(inline)

    assert commands("docs/README.zh.md") == commands("README.md") and len(commands("README.md")[0]) > 8


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.S | re.M)


def anchors(page):
    """The anchors that GitHub makes from a page's headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_guides_examples_are_from_files_that_tests_run():
    guide = PAGES[ROOT / "docs" / "authors.md"]
    files = [path for folder in (EXAMPLE, WEATHER) for path in folder.rglob("*.*") if path.suffix != ".pyc"]
    texts = [path.read_text("utf-8") for path in files if path.is_file()]

    blocks = re.findall(r"```(?:js|python|toml)\n(.*?)```", guide, re.S)

    assert len(blocks) == 5 and [block for block in blocks if not any(block in text for text in texts)] == []
    assert texts.count((TEMPLATES / "loader.txt").read_text("utf-8")) == 2


def test_links_lead_to_a_file_and_a_heading():
    def leads_somewhere(page, link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    pages = [*PAGES, ROOT / "CHANGELOG.md"]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!https:)([^)]+)", prose(page))]

    assert any("#" in link for _, link in links)
    assert [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []


def test_committed_bundles_hold_no_path_or_registry_address():
    bundles = [*ROOT.glob("evidence/*.tar.gz"), *ROOT.glob("tests/bundles/**/*.tar.gz")]

    assert len(bundles) >= 2
    for bundle in bundles:
        found = re.findall(
            rb"(?<![\w>.)-])/(?:root|home|Users|tmp|work)/[\w.]+|https://(?:registry|pypi|files|conda)\.",
            gzip.decompress(bundle.read_bytes()),
        )
        # /tmp/pkg-sea-* is where DeepSeek built the wheel, and shows in its stack traces.
        assert set(found) <= {b"/tmp/pkg"}, bundle.name
