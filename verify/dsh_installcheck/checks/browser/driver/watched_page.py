"""A page of the host, with everything that goes wrong in it written down."""

import asyncio
import base64
import json
import re
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from playwright.async_api import CDPSession, ConsoleMessage, Error, FileChooser, Page, Response

from dsh_installcheck.checks.browser.driver.caught import CaughtErrors
from dsh_installcheck.checks.browser.driver.sources import Sources
from dsh_installcheck.checks.browser.facts import FIRST_SCREEN, SHOWN, WANTED, Fault, Request, Task, View, Visit

WIDTH, HEIGHT = 1280, 800
SCRIPTS = ("registry.js", "rendering.js", "gestures.js", "controls.js")
INTERFACE, FAILURE_TEXT = "[data-slot]", "Failed to load plugins"
MOST_KEPT, MOST_PICTURES = 100, 40
PICTURE_WIDTH, MARGIN = 720, 12
# This many requests for one address within that many seconds are a loop, and no polling.
REQUEST_LOOP = 40, 2.0
SPEAKS_CHINESE = """Object.defineProperties(Navigator.prototype,
  { language: { get: () => 'zh-CN' }, languages: { get: () => ['zh-CN', 'zh'] } })"""
LOGGED_ERROR = re.compile(r"\b(?:Reference|Syntax|Range|Type)Error: ")


class WatchedPage:
    def __init__(self, page: Page, devtools: CDPSession, task: Task, folder: Path, visit: Visit) -> None:
        self.page, self.devtools, self.task, self.folder, self.visit = page, devtools, task, folder, visit
        self.sources, self.address = Sources(task.scripts), ""
        # What the tour is doing, to which errors are attributed.
        self.place, self.control = FIRST_SCREEN, ""
        self._language = ""
        self._questions, self._is_changing, self._is_unloaded = 0, False, False
        self._caught = CaughtErrors(devtools, self.sources, self._fault_here)
        self.views: dict[str, dict[str, Any]] = {}
        self.ran = defaultdict[str, set[int]](set)
        # The first line of the latest programming error in the console. The host logs there what it catches.
        self.last_logged = ""
        self._unplaced: list[tuple[Fault, list[str]]] = []
        self._requests: dict[str, Request] = {}
        self._asked = defaultdict[str, list[float]](list)
        self._pictures = 0
        # The places and presses in which a request of the plugin for data was blocked, and whether a script was.
        self._offline_in, self._lacks_script = set[tuple[str, str]](), False
        self._reading: list[asyncio.Future[None]] = []

    async def prepare(self) -> None:
        page, devtools = self.page, self.devtools
        await page.expose_function("dshInstallcheckReport", self._on_report)
        plugins = json.dumps(list(self.task.scripts))
        start = f"window.dshInstallcheck = {{plugins: {plugins}, report: (fault) => dshInstallcheckReport(fault)}}"
        texts = (Path(__file__).with_name(name).read_text("utf-8") for name in SCRIPTS)
        await page.add_init_script(f"if (window === window.top) {{{start};{''.join(texts)}}}")
        page.on(
            "pageerror",
            lambda error: self.note("uncaught", f"{error.name or 'Error'}: {error.message}", error.stack or ""),
        )
        page.on("console", self._on_console)
        page.on("response", self._on_response)
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "beforeunload" else dialog.dismiss())
        page.on("popup", lambda popup: popup.close())
        page.on("filechooser", self._choose_a_picture)
        devtools.on("Network.requestWillBeSent", self._on_request)
        devtools.on("Network.responseReceived", self._on_answer)
        devtools.on("Network.loadingFailed", self._on_answer)
        # A page that hangs can be paused only by a debugger that was already there.
        for domain in ("Network", "Profiler", "Debugger"):
            await devtools.send(f"{domain}.enable")
        if self.task.scripts:
            await self._caught.start()
        else:
            await devtools.send("Debugger.setBreakpointsActive", {"active": False})
        await devtools.send("Profiler.startPreciseCoverage", {"callCount": False, "detailed": False})

    async def load(self, address: str = "") -> bool:
        """Open the page afresh, with empty storage, and return whether the host's interface came up."""
        self.address, page = address or self.address, self.page
        if not address:
            await self.take_coverage()
            await self.devtools.send(
                "Storage.clearDataForOrigin", {"origin": self._origin, "storageTypes": "local_storage"}
            )
        await page.goto(self.address, wait_until="domcontentloaded", timeout=self.task.load_seconds * 1000)
        outcome = page.locator(INTERFACE).or_(page.get_by_text(FAILURE_TEXT)).or_(page.locator("input[type=password]"))
        with suppress(Error):
            await outcome.first.wait_for(state="attached", timeout=self.task.load_seconds * 1000)
        return await page.locator(INTERFACE).count() > 0

    async def load_in_chinese(self) -> bool:
        await self.page.add_init_script(SPEAKS_CHINESE)
        self.place, self.control, self._language = FIRST_SCREEN, "", ", with the page in Chinese"
        return await self.load()

    async def have_shown(self, what: str, names: Sequence[str] = ()) -> bool:
        """Have the probe bring the conversation into a state, and return whether it did."""
        self._is_changing = True
        try:
            outcome = await self._ask_probe(what, names)
            await self.settle()
        finally:
            self._is_changing = False
        if failure := outcome.get("error"):
            self.visit.missed[self.place] = failure
        return not failure

    async def _ask_probe(self, what: str, details: object) -> Any:
        self._questions += 1
        (self.folder / "wanted.new").write_text(json.dumps([what, msgspec.to_builtins(details)]), "ascii")
        (self.folder / "wanted.new").replace(self.folder / f"{WANTED}{self._questions}")
        while not (answer := self.folder / f"{SHOWN}{self._questions}").exists():
            await asyncio.sleep(0.02)
        return json.loads(answer.read_bytes())

    async def unload(self) -> None:
        """Have the plugins clean up, and add the mistakes that were caught during the whole tour."""
        self.place, self.control, self._language, self._is_unloaded = "the removal of its views", "", "", True
        await self.ask("unload")
        await self.take_coverage()
        for fault in await self._caught.mistakes(partial(self._ask_probe, "throws")):
            self._keep(fault)

    async def _choose_a_picture(self, chooser: FileChooser) -> None:
        """Any picture is valid input. Of another kind of file, nothing says what it must hold."""
        with suppress(Error):
            if re.search("image|png", await chooser.element.get_attribute("accept") or ""):
                picture = await self.page.screenshot(clip={"x": 0, "y": 0, "width": 64, "height": 64})
                await chooser.set_files({"name": "sample.png", "mimeType": "image/png", "buffer": picture})

    @property
    def _origin(self) -> str:
        return "{}://{}".format(*urlsplit(self.address))

    async def ask(self, function: str, *arguments: object) -> Any:
        """Call a function of the scripts in the page."""
        return await self.page.evaluate(f"(values) => window.dshInstallcheck.{function}(...values)", list(arguments))

    async def settle(self) -> None:
        """Wait until the page is still and the plugins' requests are answered. Then note what is on screen."""
        deadline = time.monotonic() + 2
        await self.ask("settle", 60, 400)
        while self._requests and time.monotonic() < deadline:
            await self.ask("settle", 60, 200)
        self._requests.clear()
        await self._caught.look_in_page(partial(self.ask, "text"))
        seen = await self.ask("look")
        for view in seen["views"]:
            known = self.views.setdefault(view["key"], {})
            known |= view | {"shown": known.get("shown") or view.get("shown", False)}
        for key, box in seen["boxes"].items():
            self.views[key]["picture"] = self.views[key].get("picture") or await self.picture(box)
        unpictured = [fault for fault in self.visit.faults if not fault.picture]
        picture = await self.picture() if unpictured else ""
        for fault in unpictured:
            fault.picture = picture

    def unshown(self, *prefixes: str) -> list[dict[str, Any]]:
        waiting = (view for view in self.views.values() if not (view["shown"] or view.get("absent")))
        return [view for view in waiting if view["slot"].startswith(prefixes)]

    async def picture(self, box: dict[str, float] | None = None) -> str:
        """Take a small screenshot, and return its file's name. Return "" if none may or can be taken."""
        if not self.task.takes_pictures or self._pictures >= MOST_PICTURES:
            return ""
        box = box or {"left": 0, "top": 0, "right": WIDTH, "bottom": HEIGHT}
        x, y = max(0, box["left"] - MARGIN), max(0, box["top"] - MARGIN)
        width, height = min(WIDTH, box["right"] + MARGIN) - x, min(HEIGHT, box["bottom"] + MARGIN) - y
        if width <= 0 or height <= 0:
            return ""
        clip = {"x": x, "y": y, "width": width, "height": height, "scale": min(1, PICTURE_WIDTH / width)}
        shot = await self.devtools.send("Page.captureScreenshot", {"format": "webp", "quality": 60, "clip": clip})
        self._pictures += 1
        (self.folder / (name := f"picture-{self._pictures}.webp")).write_bytes(base64.b64decode(shot["data"]))
        return name

    def note(self, kind: str, error: str, stack: str = "", view: str = "", functions: list[str] | None = None) -> None:
        # A view that loses its plugin's services for a moment may well throw.
        if not (self._is_unloaded and kind in ("uncaught", "render", "loop")):
            self._keep(self._fault_here(kind, error, stack, view), functions)

    def _fault_here(self, kind: str, error: str, stack: str, view: str = "") -> Fault:
        fault = Fault(
            error[:2000], stack, kind=kind, place=self.place + self._language, view=view, control=self.control
        )
        if self._lacks_script:
            fault.lacks = "script"
        elif (self.place, self.control) in self._offline_in:
            fault.lacks = "data"
        return fault

    def _keep(self, fault: Fault, functions: list[str] | None = None) -> None:
        is_new = all((fault.kind, fault.error) != (one.kind, one.error) for one in self.visit.faults)
        if is_new and len(self._unplaced) < MOST_KEPT:
            self.visit.faults.append(fault)
            self._unplaced.append((fault, functions or []))

    def _on_console(self, message: ConsoleMessage) -> None:
        if message.type in ("error", "warning") and LOGGED_ERROR.search(message.text):
            self.last_logged = message.text.partition("\n")[0][:300]

    def _on_report(self, fault: dict[str, Any]) -> None:
        self.note(
            str(fault["kind"]),
            str(fault["error"]),
            str(fault.get("stack", "")),
            str(fault["view"]),
            fault.get("sources"),
        )

    def _on_response(self, response: Response) -> None:
        async def read() -> None:
            with suppress(Error):
                self.sources.locate(response.url, (await response.body()).decode("utf-8-sig", "replace"))

        if self.sources.may_be_in(response.url):
            self._reading.append(asyncio.ensure_future(read()))

    def _on_request(self, event: dict[str, Any]) -> None:
        url, frames = event["request"]["url"], event["initiator"].get("stack", {}).get("callFrames", [])
        stack = stack_of(frames)
        wants_data = event.get("type") in ("Fetch", "XHR") and self.sources.may_have_frames_in(stack)
        if url.startswith("http") and urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1"):
            self.visit.blocked = list(dict.fromkeys([*self.visit.blocked, url[:300]]))[:MOST_KEPT]
            self._lacks_script |= event.get("type") == "Script"
            if wants_data:
                self._offline_in.add((self.place, self.control))
        if not (wants_data and url.startswith(self._origin)):
            return
        self._requests[event["requestId"]] = Request(
            event["request"]["method"], urlsplit(url).path, 0, self.place, stack, self.control
        )
        # A turn has many events, and a plugin may make a request for each.
        if self._is_changing:
            return
        times, (count, seconds) = self._asked[url + event["request"].get("postData", "")], REQUEST_LOOP
        times.append(event["timestamp"])
        if len(times) > count and times[-1] - times[-count] < seconds:
            self.note("loop", f"it asks for {urlsplit(url).path} again and again", stack)

    def _on_answer(self, event: dict[str, Any]) -> None:
        request, response = self._requests.pop(event["requestId"], None), event.get("response")
        if request and response and request.control and response["status"] >= 400:
            self.visit.refusals[request.control] = f"{request.method} {request.path}: {response['status']}"
        # Some hosts answer any path that has no route with their own page.
        if request and response and (response["status"] in (404, 405) or response["mimeType"] == "text/html"):
            request.status = response["status"]
            if all(request.path != known.path for known in self.visit.requests):
                self.visit.requests = [*self.visit.requests, request][:MOST_KEPT]

    async def take_coverage(self) -> bool:
        """Note which functions of the plugins have run, and return whether any is new."""
        await asyncio.gather(*self._reading)
        coverage, before = await self.devtools.send("Profiler.takePreciseCoverage"), sum(map(len, self.ran.values()))
        for file, offsets in self.sources.functions_run(coverage["result"]).items():
            self.ran[file] |= offsets
        return sum(map(len, self.ran.values())) > before

    def finish(self) -> None:
        """Name the views, and place the faults in the plugins' code. This needs no answer from the page."""
        views = [view for view in self.views.values() if not (view.get("absent") and self._has_entry(view["slot"]))]
        slots = [view["slot"] for view in views]
        names = {
            view["key"]: f"{view['slot']} ({view['id']})"
            if view["id"] and (view["keyed"] or slots.count(view["slot"]) > 1)
            else view["slot"]
            for view in views
        }
        self.visit.views = [
            View(names[view["key"]], not view.get("absent"), view["shown"], view.get("picture", "")) for view in views
        ]
        for request in self.visit.requests:
            request.stack = self.sources.placed(request.stack)
        self.visit.requests = [request for request in self.visit.requests if "/node_modules/" in request.stack]
        for fault, functions in self._unplaced:
            fault.view, fault.deliberate = (
                names.get(fault.view, fault.view.partition(" ")[0]),
                self.sources.is_deliberate(fault.stack),
            )
            # An error of React's own has no frame in the component that caused it.
            fault.stack = "\n".join(filter(None, (self.sources.placed(fault.stack), self.sources.frames_of(functions))))

    def _has_entry(self, slot: str) -> bool:
        return any(view["slot"] == slot and not view.get("absent") for view in self.views.values())


def stack_of(frames: list[dict[str, Any]]) -> str:
    """Write the frames of Chromium's protocol, which counts lines and columns from 0, as the stack of an error."""
    return "".join(f"\n    at {one['url']}:{one['lineNumber'] + 1}:{one['columnNumber'] + 1}" for one in frames)
