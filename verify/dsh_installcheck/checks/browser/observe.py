"""Open the web interface in a real browser."""

import importlib.util
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import msgspec

from dsh_installcheck.bundle import layout
from dsh_installcheck.checks.browser.facts import CONTROL, SCREENSHOT, STEP, VISIT, WORKSPACE
from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.provision.plugin import PackedPlugin
from dsh_installcheck.run.attempt import Runner
from dsh_installcheck.run.boot import Launch, ended_cleanly, read_attachment, start_host
from dsh_installcheck.run.control import cached_control
from dsh_installcheck.run.install import install_for_use
from dsh_installcheck.run.workspace import Workspace
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.system.process import Command

BROWSER_SETTING = "DSH_INSTALLCHECK_CHROMIUM"
BROWSER_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
PAGE_SECONDS = 60.0
VISITOR = Path(__file__).resolve().with_name("visit_page.py")


def find_browser() -> tuple[Path, Path]:
    """Chromium, and the folder that Playwright is installed in."""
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
    control = cached_control(runner.testbed, CONTROL, runner.scenario.late_window, lambda ws: _visit(ws, None, launch))
    if runner.use_control(CONTROL, control).worked:
        with runner.new_workspace(WORKSPACE) as inner:
            _visit(inner.workspace, runner.plugin, launch.with_plugin())


def _visit(workspace: Workspace, plugin: PackedPlugin | None, launch: Launch) -> bool:
    """Visit with the plugin, or as its control."""
    scenario, folder = workspace.testbed.scenario, workspace.new_folder("probe")
    chromium, packages = find_browser()
    if not install_for_use(workspace, layout.ADD, plugin):
        return False

    def wrap(command: Command) -> Command:
        page = {
            "chromium": os.fspath(chromium.resolve() if scenario.isolate else chromium),
            "texts": scenario.expect.page_text if plugin else [],
            "selectors": scenario.expect.selectors if plugin else [],
            "windowMs": scenario.late_window * 1000,
            "timeoutMs": (scenario.timeout or PAGE_SECONDS) * 1000,
        }
        (folder / "page.json").write_bytes(msgspec.json.encode(page))
        return replace(
            command,
            argv=[sys.executable, os.fspath(VISITOR), os.fspath(folder), *command.argv],
            env={**command.env, "PYTHONPATH": os.fspath(packages)},
            sandbox=workspace.sandbox(readable=[packages, chromium.resolve().parent]),
        )

    outcome = start_host(workspace, STEP, launch, core={"hold": True}, wrap=wrap, folder=folder)
    seen = read_attachment(folder / "visit.json")
    for name, data in ((f"{VISIT}.json", seen), (SCREENSHOT, read_attachment(folder / "page.png"))):
        if data is not None:
            workspace.recorder.attach(name, data)
    return ended_cleanly(outcome) and b'"rendered"' in (seen or b"")
