"""Open the web interface in a real browser."""

import importlib.util
import os
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import msgspec

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.checks.browser.facts import CONTROL, SCREENSHOT, STEP, VISIT, WORKSPACE, Visit
from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.facts.conversation import FIRST_SESSION
from dsh_installcheck.facts.progress import has_turns
from dsh_installcheck.run.boot import Parts, ended_cleanly, read_attachment, start_host
from dsh_installcheck.run.control import cached_control, control_window
from dsh_installcheck.run.conversation import play_greeting, play_turns
from dsh_installcheck.run.install import prepare_and_add
from dsh_installcheck.run.launch import Launch
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.run.workspace import Workspace
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.system.process import Command

BROWSER_SETTING = "DSH_INSTALLCHECK_CHROMIUM"
BROWSER_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
PAGE_SECONDS = 60.0
PICTURE = re.compile(r"view-\d\d?\.png")
PYTHON = (Path(sys.prefix), Path(sys.base_prefix), Path(sys.executable).resolve())
VISITOR = Path(__file__).resolve().with_name("visit_page.py")


def find_browser() -> tuple[Path, Path]:
    """Return the path of Chromium, and the folder that Playwright is installed in."""
    playwright = importlib.util.find_spec("playwright")
    if playwright is None or playwright.origin is None:
        raise UnavailableError(
            "browser.unavailable", "--browser needs Playwright: install this tool's `browser` extra."
        )
    chosen = os.environ.get(BROWSER_SETTING)
    found = next(filter(None, map(shutil.which, [chosen] if chosen else BROWSER_NAMES)), None)
    if found is None:
        where = f"{BROWSER_SETTING} names no program" if chosen else "there is none on PATH"
        raise UnavailableError("browser.unavailable", f"--browser needs Chromium, and {where}. Install chromium.")
    return Path(found).absolute(), Path(playwright.origin).parent.parent


def require(scenario: Scenario) -> None:
    if scenario.browser and scenario.depth == "boot":
        find_browser()


def browser(runner: Runner) -> None:
    launch = runner.launch
    if not (runner.scenario.browser and launch.web):
        return
    attempt, window = runner.attempt, control_window(runner.testbed)
    greeting = play_greeting(FIRST_SESSION) if attempt.converses and attempt.holds_sessions else {}

    def without_plugin(workspace: Workspace) -> bool:
        return prepare_and_add(workspace, layout.ADD, None) and _visit(workspace, launch, greeting, window, None)

    control = runner.record_control(CONTROL, cached_control(runner.testbed, CONTROL, window, without_plugin))
    if (usual := control.journal.data(VISIT, Visit)) and usual.rendered:
        with runner.new_workspace(WORKSPACE) as inner:
            if prepare_and_add(inner.workspace, layout.ADD, runner.plugin):
                parts = play_turns(inner.workspace) if has_turns(attempt) else greeting
                _visit(inner.workspace, launch.with_plugin(), parts, runner.scenario.late_window, usual)


def _visit(workspace: Workspace, launch: Launch, conversation: Parts, window: float, usual: Visit | None) -> bool:
    """Open the page, and return whether the visit was complete. `usual` is the control's visit, if there is one."""
    scenario, folder = workspace.testbed.scenario, workspace.new_folder("probe")
    chromium, packages = find_browser()

    def wrap(command: Command) -> Command:
        page = {
            "chromium": os.fspath(chromium.resolve() if workspace.testbed.sandbox else chromium),
            "texts": scenario.expect.page_text if usual else [],
            "selectors": scenario.expect.selectors if usual else [],
            "steps": scenario.step if usual else [],
            "usual": usual and usual.controls,
            "session": bool(conversation),
            "windowMs": window * 1000,
            "timeoutMs": (scenario.timeout or PAGE_SECONDS) * 1000,
        }
        (folder / "page.json").write_bytes(msgspec.json.encode(page))
        return replace(
            command,
            argv=[sys.executable, "-B", os.fspath(VISITOR), os.fspath(folder), *command.argv],
            env={**command.env, "PYTHONPATH": os.fspath(packages)},
            sandbox=workspace.sandbox(readable=[packages, chromium.resolve().parent, *PYTHON]),
        )

    outcome = start_host(
        workspace, STEP, launch, conversation, core={"hold": True, "abrupt": True}, wrap=wrap, folder=folder
    )
    pictures = {path.name: path for path in sorted(folder.glob("view-*.png")) if PICTURE.fullmatch(path.name)}
    for name, path in {f"{VISIT}.json": folder / "visit.json", SCREENSHOT: folder / "page.png", **pictures}.items():
        if (data := read_attachment(path)) is not None:
            workspace.recorder.attach(name, data)
    visit = workspace.journal.data(VISIT, Visit)
    whole = visit and not (visit.unavailable or visit.error or any(view.unreached for view in visit.views))
    return ended_cleanly(outcome) and bool(whole)


OBSERVER = Observer({sequence.BROWSER: browser}, require=require)
