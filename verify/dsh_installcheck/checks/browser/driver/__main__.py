"""Run a host and use its page in a browser. The arguments are the probe's folder and the host's command line.

The driver starts the host so that both share the network of one sandbox. It reads its task from the folder, and writes
what it saw there. The probe keeps the host running until the driver releases it.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec
from playwright.async_api import CDPSession, Error, async_playwright

from dsh_installcheck.bundle.layout import PAGE_GLOBALS, RAN_IN_BROWSER
from dsh_installcheck.checks.browser.driver.tour import Tour
from dsh_installcheck.checks.browser.driver.watchdog import until_it_must_end
from dsh_installcheck.checks.browser.driver.watched_page import HEIGHT, WIDTH, WatchedPage
from dsh_installcheck.checks.browser.facts import HELD, RELEASE, TASK, VISIT, Task, Visit

FLAGS = [
    *("--disable-background-networking", "--disable-component-update", "--disable-gpu", "--disable-quic"),
    *("--no-proxy-server", "--mute-audio"),
    # This blocks every address beyond loopback, for the page and for the browser's own traffic.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


async def visit_page(folder: Path, host: "subprocess.Popen[bytes]", visit: Visit) -> None:
    task = msgspec.json.decode((folder / TASK).read_bytes(), type=Task)
    # Chromium binds a socket in its temporary folder, whose path can have about 100 bytes. A relative one is short.
    os.chdir(tempfile.gettempdir())
    async with async_playwright() as playwright:
        try:
            browser = await playwright.chromium.launch(
                executable_path=task.program, args=FLAGS, env={**os.environ, "TMPDIR": "."}
            )
        except Error as error:
            visit.unavailable = error.message[:2000]
            return
        visit.browser = browser.version
        page = await browser.new_page(
            viewport={"width": WIDTH, "height": HEIGHT},
            locale="en-US",
            reduced_motion="reduce",
            service_workers="block",
            accept_downloads=False,
        )
        page.set_default_timeout(task.patience_seconds * 1000)
        watched = WatchedPage(page, await page.context.new_cdp_session(page), task, folder, visit)
        await watched.prepare()
        while host.poll() is None and not (folder / HELD).exists():
            await asyncio.sleep(0.02)
        if host.poll() is None:
            await _tour(watched, await browser.new_browser_cdp_session(), host)
        await browser.close()


async def _tour(watched: WatchedPage, browser: CDPSession, host: "subprocess.Popen[bytes]") -> None:
    async def go() -> str:
        try:
            tour, address = Tour(watched), (watched.folder / HELD).read_text("utf-8")
            if watched.task.saved is not None:
                await tour.read_settings(address, watched.task.saved)
                return ""
            await tour.run(address)
            names = await watched.page.evaluate("Object.getOwnPropertyNames(window).sort()")
            await watched.unload()
        except Error as error:
            # If the page has crashed, the watchdog says so first.
            await asyncio.sleep(1)
            return error.message.partition("\n")[0][:300]
        (watched.folder / f"{RAN_IN_BROWSER}.json").write_bytes(msgspec.json.encode(watched.ran, order="sorted"))
        (watched.folder / f"{PAGE_GLOBALS}.json").write_text(json.dumps(names), "ascii")
        return ""

    racers = [asyncio.ensure_future(work) for work in (until_it_must_end(watched, browser, host), go())]
    done, pending = await asyncio.wait(racers, return_when=asyncio.FIRST_COMPLETED)
    watched.visit.error = done.pop().result()
    for racer in pending:
        racer.cancel()
        with suppress(asyncio.CancelledError):
            await racer
    watched.finish()


def main(folder: Path, command: list[str]) -> int:
    os.environ.pop("PYTHONPATH", None)
    host, visit = subprocess.Popen(command), Visit()
    # Playwright runs on a Node of its own, which must not get the host's options.
    os.environ.pop("NODE_OPTIONS", None)
    try:
        asyncio.run(visit_page(folder, host, visit))
        # The page's texts may hold half of a surrogate pair, which is no UTF-8.
        text = json.dumps(msgspec.to_builtins(visit), ensure_ascii=False)
        (folder / f"{VISIT}.json").write_bytes(text.encode(errors="replace"))
    finally:
        (folder / "release.new").write_text("save" if visit.saved else "", "ascii")
        (folder / "release.new").replace(folder / RELEASE)
    # As a shell does, it gives 128 and the number of the signal that ended the host.
    return status if (status := host.wait()) >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
