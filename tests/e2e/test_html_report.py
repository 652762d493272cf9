"""The HTML page, in real Chromium."""

import gzip
import lzma
import re

import pytest
from playwright.sync_api import expect

from dsh_installcheck.formats.digests import file_digest
from dsh_installcheck.report.html import PAGE_SIZE
from tests.support.browser import chromium_page
from tests.support.bundles import RECORDED, cell_id, copy_cells, edit_json, rejudge
from tests.support.cases import CASES
from tests.support.tool import NPM, WHEEL

HOSTILE = "</script></pre><img src=x onerror=\"document.title='pwned'\"> {{ 7 * 7 }}"


@pytest.fixture
def page():
    with chromium_page() as opened:
        trouble = []
        opened.on("pageerror", trouble.append)
        opened.on("console", lambda message: trouble.append(message.text))
        opened.on("request", lambda request: request.url.startswith(("file:", "data:")) or trouble.append(request.url))
        yield opened
        assert trouble == []


def show(page, tool, bundle):
    (tool.cwd / "report.html").write_text(tool("report", bundle, "--format", "html").out, "utf-8")
    page.goto((tool.cwd / "report.html").as_uri())


def test_a_fleet_can_be_searched_and_filtered_in_light_and_dark_and_on_a_phone(page, tool, recorded):
    show(page, tool, recorded.root)
    rows = page.locator("#rows tr")
    everything = rows.count()

    page.get_by_role("button", name="2 plugins: A file that the plugin needs is in its folder").click()
    assert rows.count() == 2
    page.fill("#search", "GREET.js")
    assert rows.count() == 1 and everything == min(len(CASES), PAGE_SIZE)
    rows.get_by_role("link").first.click()
    card = page.locator(".card[open]").inner_text()
    assert "Remedy:" in card and "+- id: sample-file-not-packed" in card and "dump without it" in card

    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_plugin_text_stays_text(page, tool, recorded, tmp_path):
    ids = [cell_id(recorded, name, NPM) for name in ("inject-callback-throws", "ok-plain")]
    bundle = copy_cells(recorded, ids, tmp_path / "bundle")
    main = bundle / "cells" / ids[0] / "main"
    edit_json(main / "boot.probe.json", lambda report: report["nested"][0].update(error=HOSTILE))
    (main / "boot.stderr").write_text(HOSTILE)

    show(page, tool, rejudge(bundle))

    assert page.locator("img").count() == 0 and "pwned" not in page.title()
    assert page.locator("#cards").text_content().count(HOSTILE) == 2


def test_a_link_opens_its_card_and_filters_survive_back_and_reload(page, tool, recorded):
    (archive := tool.cwd / "cases.tar.gz").write_bytes(gzip.compress(lzma.decompress(RECORDED.read_bytes()), 1))
    show(page, tool, archive)
    last, address = cell_id(recorded, "ok-tool", WHEEL), page.url
    assert file_digest(archive) in page.inner_text("#about") and "audit cases.tar.gz" in page.inner_text("#about")

    page.goto(f"{address}#cell={last}")
    assert page.locator(".card[open]").get_attribute("id") == last
    expect(page.locator(".card[open] .use")).to_be_in_viewport()

    page.select_option("#verdict", "regression")
    page.select_option("#host", "0.2.1-rc.2 (wheel)")
    regressions = page.inner_text("#rows")
    assert "sample-export-removed" in regressions and "sample-late-crash" not in regressions
    page.select_option("#verdict", "warning")
    assert "sample-api-member-gone" in page.inner_text("#rows") and "sample-ok-plain" not in page.inner_text("#rows")
    page.go_back()
    assert page.inner_text("#rows") == regressions
    page.reload()
    assert page.inner_text("#rows") == regressions and page.input_value("#verdict") == "regression"
    assert re.fullmatch(r"(\d+) of \1 plugins shown, with \1 cells in all", page.inner_text("#count"))

    page.goto(address)
    page.locator("[data-cause]").first.click()
    expect(page.locator("#rows tr").first).to_be_in_viewport()


@pytest.mark.parametrize(
    ("name", "text"), [("export-removed", "does not provide"), ("inject-callback-throws", "must declare output")]
)
def test_a_finding_leads_to_its_line(page, tool, recorded, name, text):
    show(page, tool, recorded.root)
    page.fill("#search", f"sample-{name}@")
    page.locator("#rows a").last.click()

    page.locator(".card[open] a.log").first.click()

    for _ in range(2):
        expect(page.locator(".marked")).to_be_in_viewport()
        assert text in page.inner_text(".marked") and page.get_attribute(".marked", "data-line")
        page.reload()


def test_each_file_of_a_cell_is_shown_or_named(page, tool, recorded, tmp_path):
    id = cell_id(recorded, "client-tab-throws", NPM)
    show(page, tool, bundle := copy_cells(recorded, [id], tmp_path / "bundle"))

    shown = page.locator("[data-log]").evaluate_all("all => all.map((one) => one.dataset.log)")
    files = [path.relative_to(bundle / "cells" / id).as_posix() for path in (bundle / "cells" / id).rglob("*.*")]
    assert [name for name in files if name not in shown and name not in page.text_content(".unshown")] == []
    assert any("the tab" in caption for caption in page.locator("figcaption").all_inner_texts())
