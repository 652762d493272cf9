"""The HTML page, in real Chromium."""

import gzip
import lzma
import re

import pytest
from playwright.sync_api import expect

from dsh_installcheck.formats.digests import file_digest
from dsh_installcheck.report.html import PAGE_SIZE
from tests.support.browser import chromium_page, follow
from tests.support.bundles import RECORDED, cell_id, copy_cells, edit_json, rejudge
from tests.support.cases import CASES
from tests.support.tool import NODE_MODULES, NPM, WHEEL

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


def bundle_of(recorded, folder, *names, hosts=(NPM, WHEEL)):
    return copy_cells(recorded, [cell_id(recorded, name, host) for name in names for host in hosts], folder)


def show(page, tool, *bundles):
    (tool.cwd / "report.html").write_text(tool("report", *bundles, "--format", "html").out, "utf-8")
    page.goto((tool.cwd / "report.html").as_uri())


def test_a_fleet_can_be_searched_and_filtered_in_light_and_dark_and_on_a_phone(page, tool, recorded):
    show(page, tool, recorded.root)
    rows = page.locator("#rows tr")
    everything = rows.count()

    page.get_by_role("button", name="A file that the plugin needs is in its folder").click()
    assert rows.count() == 2
    page.fill("#search", "GREET.js")
    assert rows.count() == 1 and everything == min(len(CASES), PAGE_SIZE)
    rows.get_by_role("link").first.click()
    page.locator(".card[open] .more > summary").click()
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
    # It is in the finding in both languages, and in the log.
    assert page.locator("#cards").text_content().count(HOSTILE) == 3


def test_a_link_opens_its_card_and_filters_survive_back_and_reload(page, tool, recorded):
    (archive := tool.cwd / "cases.tar.gz").write_bytes(gzip.compress(lzma.decompress(RECORDED.read_bytes()), 1))
    show(page, tool, archive)
    last, address = cell_id(recorded, "ok-tool", WHEEL), page.url
    assert file_digest(archive) in page.inner_text("#about") and "audit cases.tar.gz" in page.inner_text("#about")

    page.goto(f"{address}#cell={last}")
    assert page.locator(".card[open]").get_attribute("id") == last
    expect(page.locator(".card[open] > summary")).to_be_in_viewport()
    expect(page.locator(".card[open] > summary")).to_be_focused()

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
    assert re.fullmatch(r"(\d+) / \1", page.inner_text("#count"))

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
        expect(page.locator(".marked")).to_be_focused()
        assert text in page.inner_text(".marked") and page.get_attribute(".marked", "data-line")
        page.reload()


def test_each_file_of_a_cell_is_shown_or_named(page, tool, recorded, tmp_path):
    id = cell_id(recorded, "client-tab-throws", NPM)
    show(page, tool, bundle := copy_cells(recorded, [id], tmp_path / "bundle"))

    shown = page.locator("[data-log]").evaluate_all("all => all.map((one) => one.dataset.log)")
    files = [path.relative_to(bundle / "cells" / id).as_posix() for path in (bundle / "cells" / id).rglob("*.*")]
    assert [name for name in files if name not in shown and name not in page.text_content(".unshown")] == []
    assert any("the tab" in caption for caption in page.locator("figcaption").all_inner_texts())


def test_a_plugins_page_opens_with_the_answer_in_the_browsers_language(page, tool, recorded, tmp_path):
    bundle = bundle_of(recorded, tmp_path / "bundle", "export-removed")
    for record in bundle.glob("cells/*/cell.json"):
        edit_json(record, lambda cell: cell["plugin"].update(source="registry", is_published=True))

    show(page, tool, rejudge(bundle))

    answer = page.inner_text(".answer")
    assert f"It works on dsh {NPM} (npm). It fails on dsh 0.2.1-rc.2 (wheel)." in answer
    assert "dsh plugin --profile web add sample-export-removed@1.0.0" in answer
    assert "a conversation" in answer.partition("What was not tried")[0]
    assert "This is no security review." in page.inner_text("main") and "安全审查" not in page.inner_text("main")
    page.locator(".releases a").first.click()
    answer = page.inner_text(".answer")
    assert "Do not install it on dsh 0.2.1-rc.2" in answer and "dsh plugin" not in answer
    assert "What was tried on dsh 0.2.1-rc.2" in answer and "a conversation" in answer.partition("was not tried")[2]
    page.get_by_role("link", name="Show the findings").click()
    card = page.locator(".card[open]")
    assert "not run" in card.locator("[data-step=conversation]").inner_text()
    assert (
        "`" not in card.inner_text() and "dsh-installcheck changes" in card.locator(".finding code").all_inner_texts()
    )
    chinese = page.context.browser.new_page(locale="zh-CN")
    chinese.goto(page.url)
    assert "这不是安全审查。" in chinese.inner_text("main") and "What was" not in chinese.inner_text("main")


def test_two_bundles_of_the_same_hosts_count_each_host_once(page, tool, recorded, tmp_path):
    first, second = (bundle_of(recorded, tmp_path / name, name) for name in ("ok-plain", "ok-tool"))
    for record in second.glob("cells/*/cell.json"):
        edit_json(record, lambda cell: cell.update(node_request="24", asked={"setup": "other"}))

    show(page, tool, first, rejudge(second))

    assert "checked on 2 releases" in page.inner_text("#summary")
    page.select_option("#host", f"{NPM} (npm)")
    assert page.locator("#rows tr").count() == page.locator(".card").count() == 2


def test_a_log_link_marks_no_line_that_only_shares_words(page, tool, recorded, tmp_path):
    bundle = bundle_of(recorded, tmp_path / "bundle", "inject-callback-throws", hosts=[NPM])
    (report,) = bundle.glob("cells/*/main/boot.probe.json")
    decoy = "the callback of another row must declare its output"
    report.write_text(f'{{"decoy": "{decoy}",\n' + report.read_text().lstrip()[1:])

    show(page, tool, rejudge(bundle))
    page.locator("a.log").first.click()

    assert "must declare output" in page.inner_text(".marked") and decoy not in page.inner_text(".marked")


def test_the_address_the_filters_and_the_search_cover_the_whole_page(page, tool, recorded, tmp_path):
    show(page, tool, bundle_of(recorded, tmp_path / "bundle", "export-removed", "late-crash", "ok-plain"))
    address, card = page.url, page.locator(".card").nth(1)

    card.locator("summary").first.click()
    assert page.url == f"{address}#cell={card.get_attribute('id')}"
    page.goto(f"{address}#cell=gone")
    expect(page.locator("#stale")).to_be_focused()

    page.fill("#search", "ABSENT-helper machine")
    assert page.locator("#rows tr").count() == page.locator("[data-cause]").count() == 1
    assert page.locator("#absent").is_hidden() and page.locator("#stale").is_hidden()
    page.select_option("#verdict", "pass")
    assert page.locator("#nothing").is_visible() and page.locator("#causes").is_hidden()
    page.get_by_role("button", name="Clear the filters").click()
    assert page.locator("#rows tr").count() == 3 and page.locator("#absent").is_visible()


def test_a_sites_pages_lead_to_each_other_and_pass_axe(page, tool, recorded, tmp_path):
    others = bundle_of(recorded, tmp_path / "others", "export-removed", "api-member-gone")
    bundle = bundle_of(recorded, tmp_path / "bundle", "client-tab-throws", hosts=[NPM])
    tool("report", bundle, others, "--format", "site", "--out", "site")

    def violations():
        page.evaluate((NODE_MODULES / "axe-core" / "axe.min.js").read_text("utf-8"))
        page.evaluate("document.querySelectorAll('.card[open] details').forEach((one) => { one.open = true })")
        for scheme, width in (("light", 1200), ("dark", 1200), ("light", 360)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 740})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            found = page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })")["violations"]
            yield from (
                (one["id"], one["nodes"][0]["html"]) for one in found if one["impact"] in ("serious", "critical")
            )

    page.goto((tool.cwd / "site" / "index.html").as_uri())
    assert list(violations()) == []
    follow(page.get_by_role("link", name="sample-client-tab-throws"))
    page.get_by_role("link", name="Show the findings").click()
    assert page.url.partition("#")[0].endswith("/site/plugins/sample-client-tab-throws/index.html")
    assert list(violations()) == []
    follow(page.get_by_role("link", name="All plugins"))
    assert page.inner_text("h1") == "3 plugins"
