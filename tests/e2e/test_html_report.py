"""The HTML page, in real Chromium."""

import pytest

from dsh_installcheck.report.html import PAGE_SIZE
from tests.support.browser import chromium_page
from tests.support.bundles import RECORDED, cell_id, copy_cells, edit_json, rejudge
from tests.support.cases import CASES
from tests.support.tool import NPM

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


def test_a_fleet_can_be_searched_and_filtered_in_light_and_dark_and_on_a_phone(page, tool):
    show(page, tool, RECORDED)
    rows = page.locator("#rows tr")
    everything = rows.count()

    page.get_by_role("button", name="2 plugins: A file that the plugin needs is in its folder").click()
    assert rows.count() == 2
    page.fill("#search", "GREET.js")
    assert rows.count() == 1 and everything == min(len(CASES), PAGE_SIZE)
    rows.get_by_role("link").first.click()
    card = page.locator(".card[open]").inner_text()
    assert "Remedy:" in card and "+- id: sample-file-not-packed" in card and "dump-added" in card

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
