"""Run a host and open its web interface in Chromium: visit_page.py FOLDER COMMAND...

It wraps the host so that both share a network namespace under --isolate. It reads FOLDER/page.json, and writes
visit.json and page.png there. The probe holds the host until the file `release` appears.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import Error, Page, Route, sync_playwright

LOOPBACK = ("127.0.0.1", "localhost", "::1")
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--no-proxy-server",
    # Covers what routing does not see, such as WebSockets and the browser's own traffic.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
INTERFACE = "[data-slot]"
FAILURE_TEXT = "Failed to load plugins"
EXPECTATION_MS = 10_000
MESSAGE_LIMIT = 100


def look(page: Page, address: str, task: dict[str, Any], visit: dict[str, Any]) -> None:
    def keep(kind: str, text: str) -> None:
        if len(visit.setdefault(kind, [])) < MESSAGE_LIMIT:
            visit[kind].append(text[:8000])

    def confine(route: Route) -> None:
        if urlsplit(route.request.url).hostname in LOOPBACK:
            route.continue_()
        else:
            keep("blocked", route.request.url)
            route.abort("blockedbyclient")

    page.context.route("**/*", confine)
    page.on("pageerror", lambda error: keep("pageErrors", f"{error.name}: {error.message}"))
    page.on("console", lambda message: keep("consoleErrors", message.text) if message.type == "error" else None)
    page.goto(address)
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


def open_page(folder: Path) -> dict[str, Any]:
    task = json.loads((folder / "page.json").read_bytes())
    visit: dict[str, Any] = {}
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=task["chromium"], args=FLAGS)
        except Error as error:
            return {"unavailable": error.message[:2000]}
        visit["browser"] = browser.version
        page = browser.new_page(viewport={"width": 1280, "height": 800}, locale="en-US", service_workers="block")
        page.set_default_timeout(task["timeoutMs"])
        try:
            look(page, (folder / "address").read_text("utf-8"), task, visit)
        except Error as error:
            visit["error"] = error.message[:2000]
        try:
            page.screenshot(path=folder / "page.png", timeout=EXPECTATION_MS)
        except Error as error:
            visit.setdefault("error", error.message[:2000])
        browser.close()
    return visit


def is_up(folder: Path) -> bool:
    report = folder / "report.json"
    return (folder / "address").exists() and report.exists() and json.loads(report.read_bytes())["phase"] == "settled"


def main(folder: Path, command: list[str]) -> int:
    host = subprocess.Popen(command, env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"})
    while host.poll() is None and not is_up(folder):
        time.sleep(0.05)
    if host.poll() is None:
        (folder / "visit.json").write_bytes(json.dumps(open_page(folder), ensure_ascii=False).encode(errors="replace"))
        (folder / "release").touch()
    return host.wait()


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
