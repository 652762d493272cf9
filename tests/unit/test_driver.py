"""The driver of the browser on small pages of its own, which need no host."""

import asyncio
import shutil

import pytest
from playwright.async_api import async_playwright

from dsh_installcheck.checks.browser.driver.places import BlockedError, Places
from dsh_installcheck.checks.browser.driver.pressing import Presser
from dsh_installcheck.checks.browser.driver.roster import Roster
from dsh_installcheck.checks.browser.driver.sources import Sources
from dsh_installcheck.checks.browser.driver.watched_page import WatchedPage
from dsh_installcheck.checks.browser.facts import Task, Visit
from dsh_installcheck.checks.browser.observe import files_of_half
from tests.support.browser import FLAGS
from tests.support.plugins import write_folder

LONG = "Export all 12 notes of this conversation, with their pictures, to a folder"
CONTROLS = f"""
<button onclick="done.push('name')">Save</button><button onclick="done.push('key')">Save</button>
<button onclick="done.push(this.textContent)">Slot 1</button>
<button onclick="done.push(this.textContent)">Slot 2</button>
<button onclick="this.textContent = `Refresh (${{done.push('refresh')}})`">Refresh (0)</button>
<button style="text-transform: uppercase" onclick="done.push('long')"><b>{LONG}</b><div>More words</div></button>
<p>{'<button onclick="done.push(`row`)">Delete</button>' * 5}
"""
WINDOW = """
<a id="target" onclick="done.push('target')">Model</a>
<div style="position: fixed; inset: 0"><div style="height: 200px"></div>
<button>Play</button><button onclick="this.parentElement.remove()">Dock</button><button>Next</button></div>
"""


def on_page(folder, body, work):
    """Do the work on a page whose elements are all the plugin's. Return the visit, and the page's list `done`."""
    waits = {"window_seconds": 0, "load_seconds": 30, "patience_seconds": 0.5}
    wishes = {"texts": [], "selectors": [], "steps": [], "has_session": False, "takes_pictures": False}
    task = Task(program="", scripts={"sample": []}, usual=[], presses=True, **waits, **wishes)
    (file := folder / "page.html").write_text(f"<script>done = []</script>{body}")

    async def visit():
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
            page = await browser.new_page()
            watched = WatchedPage(page, await page.context.new_cdp_session(page), task, folder, Visit())
            await watched.prepare()
            await page.goto(file.as_uri())
            await work(Places(watched))
            return watched.visit, await page.evaluate("done")

    return asyncio.run(visit())


def test_each_control_is_pressed_once_under_the_name_that_was_written(tmp_path):
    visit, done = on_page(tmp_path, CONTROLS, lambda places: Presser(places).press_all(places.welcome))

    names = ['"Save"', '"Save" (2)', '"Slot 1"', '"Slot 2"', '"Refresh (0)"', f'"{LONG}"']
    names += ['"Delete"', '"Delete" (2)', '"Delete" (3)']
    assert visit.controls == {f"{name} in the page": True for name in names}
    assert done == ["name", "key", "Slot 1", "Slot 2", "refresh", "long", "row", "row", "row"]


def test_a_window_is_put_away_with_its_own_button_but_only_if_presses_are_safe(tmp_path):
    async def click(places):
        places.is_judged, places.watched.task.presses = True, False
        with pytest.raises(BlockedError, match="cannot be clicked"):
            await places.click("#target", "the button")
        places.watched.task.presses = True
        await places.click("#target", "the button")

    _, done = on_page(tmp_path, WINDOW, click)

    assert done == ["target"]


def test_controls_that_are_covered_or_folded_away_are_pressed_too(tmp_path):
    body = """<button onclick="inner.hidden ^= 1">Fold</button>
    <button id="inner" onclick="done.push('inner')">In</button>
    <div style="position: relative"><button onclick="done.push('low')">Low</button>
    <p style="position: absolute; inset: 0; margin: 0"></div>
    <div aria-modal="true" hidden></div>"""

    _, done = on_page(tmp_path, body, lambda places: Presser(places).press_all(places.welcome))

    assert sorted(done) == ["inner", "low"]


def test_a_control_keeps_its_label_when_its_view_is_drawn_again():
    roster = Roster()

    def labels(*controls):
        keys, more = ("element", "name", "handler"), {"view": "settings.section notes", "gesture": ""}
        visible = [dict(zip(keys, control, strict=True), **more) for control in controls]
        roster.label(visible)
        return [control["label"].removesuffix(" in settings.section") for control in visible]

    assert labels(("a", "Save", "one"), ("b", "Save", "one")) == ['"Save"', '"Save" (2)']
    assert labels(("b", "Save", "one")) == ['"Save" (2)']
    assert labels(("b", "Save", "other")) == ['"Save" (3)']
    assert labels(("c", "Save", "one"), ("d", "Save", "one")) == ['"Save"', '"Save" (2)']


def test_frames_and_functions_are_placed_in_a_lazy_file(tmp_path):
    lazy, url = "load({\n  press: () => boom() })", "http://127.0.0.1:1/plugins/sample/client.panel.js?rev=1"
    others = dict.fromkeys(("lib/web.js", "lib/client.node.js", "lib/client.panel.js.map", "client.other.js"), "main()")
    scripts = files_of_half(write_folder(tmp_path, {"lib/client.panel.js": lazy, **others}), "lib/web.js")
    sources = Sources({"sample": scripts})
    ran = {"functionName": "press", "ranges": [{"startOffset": 8 + lazy.index("() =>"), "count": 1}]}

    assert [script.served_as for script in scripts] == ["client.js", "client.panel.js"]
    assert sources.may_be_in(url)
    sources.locate(url, f"// head\n{lazy}")
    assert sources.placed(f"    at {url}:3:16") == "    at /node_modules/sample/lib/client.panel.js:2:16"
    assert sources.functions_run([{"url": url, "functions": [ran]}]) == {"lib/client.panel.js": {lazy.index("() =>")}}


def test_no_picture_is_taken_behind_the_hosts_notice(tmp_path):
    notice = "<div role=dialog><button onclick='this.parentElement.remove()'>Continue</button></div>"

    async def fail_behind_it(places):
        places.watched.task.takes_pictures = True
        places.watched.note("uncaught", "Error: early")
        await places.watched.settle()
        assert not await places.watched.picture() and not list(tmp_path.glob("*.webp"))
        await places.welcome()

    visit, _ = on_page(tmp_path, notice, fail_behind_it)

    assert [fault.picture for fault in visit.faults] == ["picture-1.webp"]
