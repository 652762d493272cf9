"""A plugin's page and a site's first page, as a user of plugins meets them in real Chromium."""

import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium_page, follow
from tests.support.bundles import cell_id, copy_cells, edit_json, rejudge
from tests.support.cell_copy import Copy
from tests.support.tool import NPM, ROOT, WHEEL

CELLS = {
    "export-removed": (NPM, WHEEL),
    "api-member-gone": (WHEEL,),
    "api-slot-gone": (WHEEL,),
    "client-service-removed": (WHEEL,),
    "narrow-and-broken": (WHEEL,),
    "page-covers-composer": (NPM,),
    "shutdown-hang": (NPM,),
}


@pytest.fixture(scope="module")
def site(recorded, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    ids = [cell_id(recorded, name, host) for name, hosts in CELLS.items() for host in hosts]
    bundle = copy_cells(recorded, ids, folder / "bundle")
    argv = [sys.executable, "-m", "dsh_installcheck", "report", bundle, "--format", "site", "--out", folder / "site"]
    subprocess.run(argv, check=True)
    return folder / "site"


@pytest.fixture
def page():
    with chromium_page(viewport={"width": 1000, "height": 600}) as opened:
        trouble = []
        opened.on("pageerror", trouble.append)
        yield opened
        assert trouble == []


def visit(page, site, name="", target=""):
    page.goto((site / (name and f"plugins/sample-{name}") / "index.html").as_uri() + target)


def test_a_result_on_the_first_page_opens_that_result_in_the_chosen_language(page, site):
    visit(page, site)
    page.click("#language")

    follow(page.locator("#rows tr", has_text="export-removed").locator("td a").last)

    assert "_on_wheel" in page.get_attribute(".card[open]", "id") and "不要在 dsh 0.2.1" in page.inner_text(".answer")
    assert "没有这个导出" in page.inner_text(".card[open] .message")
    page.click("#language")
    assert "does not export" in page.inner_text(".card[open] .message") and "cell=" in page.url
    page.click("#language")
    follow(page.locator("header a"))
    assert page.evaluate("document.documentElement.lang") == "zh"


def test_the_first_page_says_what_a_blank_and_a_count_mean(page, site):
    visit(page, site)
    row = page.locator("#rows tr", has_text="export-removed")

    assert "1 of the plugins were checked on all of them" in page.inner_text("#summary")
    assert "not checked" in page.locator("#rows tr", has_text="api-member-gone").inner_text()
    causes = page.inner_text("#causes")
    assert "the plugin waits for the service" in causes and "could not show whether it works" in causes
    page.select_option("#verdict", "fail")
    assert "filtered out" in row.inner_text() and "not checked" not in row.inner_text()
    page.set_viewport_size({"width": 360, "height": 740})
    headings = page.locator("#absent td").evaluate_all(
        "all => all.map(one => getComputedStyle(one, '::before').content)"
    )
    assert headings[:2] == ['"dsh release"', '"Plugins"']


def test_a_card_that_opens_below_an_open_one_stays_on_screen(page, site):
    visit(page, site, "export-removed")
    first, second = page.locator(".card > summary").all()
    first.click()
    page.evaluate("document.querySelectorAll('.card[open] details').forEach((one) => { one.open = true })")
    page.evaluate("document.documentElement.style.overflowAnchor = document.body.style.overflowAnchor = 'none'")

    second.click()

    expect(second).to_be_in_viewport()


def test_a_step_that_found_a_fault_is_not_green_and_a_link_promises_only_what_it_has(page, site):
    visit(page, site, "api-slot-gone")
    assert page.inner_text("[data-step=code] .pill") == "warning"

    visit(page, site, "shutdown-hang")
    links = {
        link.inner_text().partition(" main")[0]: link.get_attribute("href") for link in page.locator("a.log").all()
    }
    assert links and all(("&line=" in href) == (words == "Show the line in") for words, href in links.items())


def test_captions_and_messages_are_in_chinese(page, site):
    visit(page, site, "page-covers-composer", "#lang=zh")

    texts = page.locator(".card figcaption, .card .message").all_inner_texts()

    assert any("挡住了它" in text for text in texts) and not re.search(r"\b(the|cannot)\b", " ".join(texts))


def test_the_published_evidence_reads_as_plain_sentences(page, tool, tmp_path):
    (bundle,) = (ROOT / "evidence").glob("*.tar.gz")
    (file := tmp_path / "page.html").write_text(tool("report", bundle, "--format", "html").out, "utf-8")

    page.goto(file.as_uri())

    text = page.inner_text(".answer")
    assert "installs. Choose your release:" in text and not re.search(r"[a-z]\.[A-Z]", text)
    assert "dsh's page with the plugin" in text
    page.click("#language")
    assert re.fullmatch(r"对 dsh 接口的使用(\s+读到 \d+ 处.全部存在){4}", page.inner_text("#seams tbody tr:last-child"))


def test_the_top_says_what_it_is_for_and_that_nothing_was_seen(page, tool, recorded, tmp_path):
    id = cell_id(recorded, "ok-tool-trusts-its-service", NPM)
    copy = Copy(copy_cells(recorded, [id], tmp_path / "bundle"), id)
    (tarball,) = copy.root.glob("plugins/*")
    with tarfile.open(tarball) as archive:
        archive.extractall(tmp_path, filter="data")
    edit_json(tmp_path / "package/package.json", lambda one: one.update(description="<b>Counts</b>.", repository="a/b"))
    with tarfile.open(tarball, "w:gz") as archive:
        archive.add(tmp_path / "package", "package")
    copy.repack()
    (file := tmp_path / "page.html").write_text(tool("report", copy.sound(), "--format", "html").out, "utf-8")

    page.goto(file.as_uri())

    assert page.inner_text(".description").endswith("<b>Counts</b>.")
    assert page.get_attribute("a.repository", "href") == "https://github.com/a/b"
    assert page.inner_text(".lead") == f"It loads on dsh {NPM} (npm), but nothing that it adds was seen to work."


def test_the_commands_to_install_and_to_audit_work_as_they_are_printed(page, tool, home, recorded, tmp_path):
    bundle = rejudge(copy_cells(recorded, [cell_id(recorded, "ok-plain", NPM)], tmp_path / "my bundle"))
    archive = shutil.make_archive(str(bundle), "gztar", tmp_path, bundle.name)
    (file := tmp_path / "page.html").write_text(tool("report", archive, "--format", "html").out, "utf-8")
    page.goto(file.as_uri())
    install, audit = page.inner_text(".command"), page.locator(".bundle code").last.inner_text()

    home.follow([f"cd '{bundle}'", install])
    env = tool.env | {"PATH": f"{Path(sys.executable).parent}:{tool.env['PATH']}"}
    audited = subprocess.run(audit, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True)

    assert "id: sample-ok-plain" in home.dsh("--profile", "web", "--dump-config").stdout
    assert audited.returncode == 0 and "intact" in audited.stdout
