"""End a tour whose page hangs, crashes or grows without end, or whose host has gone."""

import asyncio
import subprocess
import time
from contextlib import suppress
from typing import Any

import psutil
from playwright.async_api import CDPSession, Error

from dsh_installcheck.checks.browser.driver.requests import stack_of
from dsh_installcheck.checks.browser.driver.watched_page import WatchedPage

MEMORY_LIMIT = 2 * 1024**3
BEAT_SECONDS = 0.25
SIGKILL = 9


async def until_it_must_end(watched: WatchedPage, browser: CDPSession, host: "subprocess.Popen[bytes]") -> str:
    """Return why the tour cannot go on. If that is the page's fault, it is noted."""
    task, crashes, scripts = watched.task, list[dict[str, Any]](), dict[str, str]()
    # Only the browser's own session says how the process of a page ended.
    browser.on("Target.targetCrashed", lambda event: crashes.append(event))
    await browser.send("Target.setDiscoverTargets", {"discover": True})
    watched.devtools.on("Debugger.scriptParsed", lambda event: scripts.update({event["scriptId"]: event["url"]}))
    deadline, answered = time.monotonic() + 3 * task.load_seconds, time.monotonic()
    beat: asyncio.Future[object] = asyncio.ensure_future(_beat(watched))
    while time.monotonic() < deadline:
        await asyncio.sleep(BEAT_SECONDS)
        if beat.done():
            beat, answered = asyncio.ensure_future(_beat(watched)), time.monotonic()
        if host.poll() is not None:
            return "the host stopped"
        if crashes:
            is_killed = crashes[0]["status"] == "killed" or crashes[0]["errorCode"] == SIGKILL
            reason = "its process is killed" if is_killed else "it crashes"
            watched.note("killed" if is_killed else "memory", reason)
            return reason
        if _largest_renderer() > MEMORY_LIMIT:
            reason = f"its memory grows past {MEMORY_LIMIT // 1024**3} GiB"
            watched.note("memory", reason, await _running_code(watched, scripts))
            return reason
        if time.monotonic() - answered > task.load_seconds / 3:
            watched.note(
                "hang", f"it does not answer for {task.load_seconds / 3:.0f} s", await _running_code(watched, scripts)
            )
            return "the page stopped answering"
    return "its time was up"


async def _beat(watched: WatchedPage) -> None:
    with suppress(Error):
        await watched.devtools.send("Runtime.evaluate", {"expression": "0"})


def _largest_renderer() -> int:
    sizes = [0]
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "--type=renderer" in " ".join(process.cmdline()):
                sizes.append(process.memory_info().rss)
    return max(sizes)


async def _running_code(watched: WatchedPage, scripts: dict[str, str]) -> str:
    paused = asyncio.Queue[dict[str, Any]]()
    watched.devtools.on("Debugger.paused", paused.put_nowait)

    async def pause() -> str:
        await watched.devtools.send("Debugger.pause")
        places = (frame["location"] for frame in (await paused.get())["callFrames"])
        return stack_of([{**place, "url": scripts.get(place["scriptId"], "")} for place in places])

    with suppress(Error, asyncio.TimeoutError):
        return await asyncio.wait_for(pause(), 5)
    return ""
