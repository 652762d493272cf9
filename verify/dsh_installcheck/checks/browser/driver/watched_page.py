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
from dsh_installcheck.checks.browser.driver.requests import Requests
from dsh_installcheck.checks.browser.driver.sources import Sources
from dsh_installcheck.checks.browser.facts import FIRST_SCREEN, SHOWN, WANTED, Fault, Task, View, Visit

WIDTH, HEIGHT = 1280, 800
SCRIPTS = ("registry.js", "rendering.js", "gestures.js", "controls.js", "timers.js", "anchors.js")
INTERFACE, FAILURE_TEXT = "[data-slot]", "Failed to load plugins"
MOST_KEPT, MOST_PICTURES = 100, 40
PICTURE_WIDTH, MARGIN = 720, 12
SPEAKS_CHINESE = """Object.defineProperties(Navigator.prototype,
  { language: { get: () => 'zh-CN' }, languages: { get: () => ['zh-CN', 'zh'] } })"""
LOGGED_ERROR = re.compile(r"\b(?:Reference|Syntax|Range|Type)Error: ")
# The buttons that close the notices which the host shows to a new user.
WELCOME = re.compile("^(Continue|Configure later|继续|稍后配置)$")


class WatchedPage:
    def __init__(self, page: Page, devtools: CDPSession, task: Task, folder: Path, visit: Visit) -> None:
        self.page, self.devtools, self.task, self.folder, self.visit = page, devtools, task, folder, visit
        self.sources, self.address = Sources(task.scripts), ""
        self.notice_button = page.get_by_role("dialog").get_by_role("button", name=WELCOME)
        # What the tour is doing, to which errors are attributed.
        self.place, self.control = FIRST_SCREEN, ""
        self._language = ""
        self._questions = 0
        # The tour itself upsets the plugin now. Only a mistake that nothing can excuse then counts.
        self.is_disturbed = False
        self._timers_run = set[str]()
        self.requests = Requests(
            devtools, self.sources, visit, lambda: (self.place, self.control), partial(self.note, "loop")
        )
        self._caught = CaughtErrors(devtools, self.sources, self._fault_here)
        self.views: dict[str, dict[str, Any]] = {}
        self.ran = defaultdict[str, set[int]](set)
        # The first line of the latest programming error in the console. The host logs there what it catches.
        self.last_logged = ""
        self._unplaced: list[tuple[Fault, list[str]]] = []
        self._pictures = 0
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
        page.on("dialog", lambda dialog: dialog.dismiss() if dialog.type == "confirm" else dialog.accept("sample"))
        page.on("popup", lambda popup: popup.close())
        page.on("filechooser", self._choose_a_picture)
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
        self.requests.origin = origin = "{}://{}".format(*urlsplit(self.address))
        if not address:
            await self.take_coverage()
            await self.devtools.send(
                "Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "local_storage,indexeddb"}
            )
            await page.evaluate("sessionStorage.clear()")
        await page.goto(self.address, wait_until="domcontentloaded", timeout=self.task.load_seconds * 1000)
        outcome = page.locator(INTERFACE).or_(page.get_by_text(FAILURE_TEXT)).or_(page.locator("input[type=password]"))
        with suppress(Error):
            await outcome.first.wait_for(state="attached", timeout=self.task.load_seconds * 1000)
        return await page.locator(INTERFACE).count() > 0

    async def load_in_chinese(self, address: str = "") -> bool:
        await self.page.add_init_script(SPEAKS_CHINESE)
        self.place, self.control, self._language = FIRST_SCREEN, "", ", with the page in Chinese"
        return await self.load(address)

    async def have_shown(self, what: str, names: Sequence[str] = ()) -> bool:
        """Have the probe bring the conversation into a state, and return whether it did."""
        self.requests.may_be_many = True
        try:
            outcome = await self._ask_probe(what, names)
            await self.settle()
        finally:
            self.requests.may_be_many = False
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

    async def let_time_pass(self) -> bool:
        """Run the plugins' timers that have not run early yet, and return whether there were any."""
        timers = await self.ask("timers") if self.task.presses else ()
        due = {text: number for number, text in timers if text not in self._timers_run and self.sources.has(text)}
        if due:
            self._timers_run.update(due)
            self.is_disturbed = True
            try:
                await self.ask("runTimers", list(due.values()))
                await self.settle()
            finally:
                self.is_disturbed = False
        return bool(due)

    async def unload(self) -> None:
        """Have the plugins clean up, and add the mistakes that were caught during the whole tour."""
        self.place, self.control, self._language, self.is_disturbed = "the removal of its views", "", "", True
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

    async def ask(self, function: str, *arguments: object) -> Any:
        """Call a function of the scripts in the page."""
        return await self.page.evaluate(f"(values) => window.dshInstallcheck.{function}(...values)", list(arguments))

    async def settle(self) -> None:
        """Wait until the page is still and the plugins' requests are answered. Then note what is on screen."""
        deadline = time.monotonic() + 2
        await self.ask("settle", 60, 400)
        while self.requests.unanswered and time.monotonic() < deadline:
            await self.ask("settle", 60, 200)
        self.requests.unanswered.clear()
        await self._caught.look_in_page(partial(self.ask, "text"))
        seen = await self.ask("look", WELCOME.pattern)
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
        """Take a small screenshot, and return its file's name. Return "" if none may be taken, or a notice is open."""
        if not self.task.takes_pictures or self._pictures >= MOST_PICTURES or await self.notice_button.count():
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
        if not (self.is_disturbed and kind in ("uncaught", "render", "loop")):
            self._keep(self._fault_here(kind, error, stack, view), functions)

    def _fault_here(self, kind: str, error: str, stack: str, view: str = "") -> Fault:
        fault = Fault(
            error[:2000], stack, kind=kind, place=self.place + self._language, view=view, control=self.control
        )
        if self.requests.lacks_script:
            fault.lacks = "script"
        elif self.is_disturbed or (self.place, self.control) in self.requests.offline_in:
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
            View(
                names[view["key"]],
                not view.get("absent"),
                view["shown"],
                view.get("picture", ""),
                view["id"] if view.get("keyed") else "",
            )
            for view in views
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
