"""Run a host and open its web interface in Chromium: visit_page.py FOLDER COMMAND...

It wraps the host so that both share a network namespace in the sandbox. It reads FOLDER/page.json, and writes
visit.json and the screenshots there. The probe holds the host until the file `release` appears.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from playwright.sync_api import Error, Page, Route, sync_playwright

if TYPE_CHECKING:
    from dsh_installcheck.checks.browser.tour import EXPECTATION_MS, INTERFACE, Tour
else:
    from tour import EXPECTATION_MS, INTERFACE, Tour

BEYOND_LOOPBACK = re.compile(r"^https?://(?!(127\.0\.0\.1|localhost|\[::1\])(:\d+)?/)")
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--no-proxy-server",
    # This blocks what routing does not see, such as WebSockets and the browser's own traffic.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
FAILURE_TEXT = "Failed to load plugins"
MESSAGE_LIMIT = 100


def look(page: Page, folder: Path, task: dict[str, Any], visit: dict[str, Any]) -> None:
    tour = Tour(page, folder, task["usual"])
    visit |= {"views": tour.views, "controls": tour.controls}

    def keep(kind: str, value: object) -> None:
        if len(visit.setdefault(kind, [])) < MESSAGE_LIMIT:
            visit[kind].append(value)

    def keep_error(kind: str, text: str) -> None:
        if tour.place:
            keep("placed", {"place": tour.place, "text": text[:8000], "uncaught": kind == "pageErrors"})
        else:
            keep(kind, text[:8000])

    def confine(route: Route) -> None:
        keep("blocked", route.request.url[:8000])
        route.abort("blockedbyclient")

    page.context.route(BEYOND_LOOPBACK, confine)
    page.on("pageerror", lambda error: keep_error("pageErrors", f"{error.name}: {error.message}"))
    page.on("console", lambda message: keep_error("consoleErrors", message.text) if message.type == "error" else None)
    page.goto((folder / "held").read_text("utf-8"))
    page.locator(INTERFACE).or_(page.get_by_text(FAILURE_TEXT)).first.wait_for(state="attached")
    visit["rendered"] = page.locator(INTERFACE).count() > 0
    wanted = {f'text "{text}"': page.get_by_text(text) for text in task["texts"]}
    wanted |= {f"selector {selector}": page.locator(selector) for selector in task["selectors"]}
    for label, locator in wanted.items() if visit["rendered"] else ():
        try:
            locator.first.wait_for(state="attached", timeout=EXPECTATION_MS)
        except Error:
            keep("missing", label)
    page.wait_for_timeout(task["windowMs"])
    visit["text"] = page.inner_text("body")[:8000]
    page.screenshot(path=folder / "page.png", timeout=EXPECTATION_MS)
    if not visit["rendered"]:
        return
    if task["steps"] and (failure := play(tour, task)):
        visit["failedStep"] = failure
    tour.explore(session=task["session"])


def play(tour: Tour, task: dict[str, Any]) -> dict[str, Any] | None:
    """Perform the scenario's steps, in the session if there is one. Reset the page, and return any failure."""
    enter, failure = tour.enter_session if task["session"] else tour.welcome, None
    tour.reach(enter, enter)
    for number, step in enumerate(task["steps"], 1):
        tour.place = f"step {number} of the scenario"
        try:
            tour.play(step)
        except Error as error:
            failure = {"number": number, "error": error.message.partition("\n")[0][:300]}
            break
    tour.picture()
    tour.place = "the first page"
    tour.start_over()
    return failure


def open_page(folder: Path, host: "subprocess.Popen[bytes]") -> dict[str, Any]:
    task = json.loads((folder / "page.json").read_bytes())
    visit: dict[str, Any] = {}
    # Chromium binds a socket in its temporary folder, whose path can have about 100 bytes. A relative one is short.
    os.chdir(tempfile.gettempdir())
    env: dict[str, str | float | bool] = {**os.environ, "TMPDIR": "."}
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=task["chromium"], args=FLAGS, env=env)
        except Error as error:
            return {"unavailable": error.message[:2000]}
        visit["browser"] = browser.version
        page = browser.new_page(
            viewport={"width": 1280, "height": 800}, locale="en-US", reduced_motion="reduce", service_workers="block"
        )
        page.set_default_timeout(task["timeoutMs"])
        while host.poll() is None and not (folder / "held").exists():
            time.sleep(0.05)
        if host.poll() is not None:
            return {}
        try:
            look(page, folder, task, visit)
        except Error as error:
            visit["error"] = error.message[:2000]
            with suppress(Error):
                page.screenshot(path=folder / "page.png", timeout=EXPECTATION_MS)
        browser.close()
    return visit


def main(folder: Path, command: list[str]) -> int:
    host = subprocess.Popen(command, env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"})
    if visit := open_page(folder, host):
        (folder / "visit.json").write_bytes(json.dumps(visit, ensure_ascii=False).encode(errors="replace"))
    (folder / "release").touch()
    return host.wait()


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
