"""Open the web interface in a real browser."""

import importlib.util
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import msgspec

from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.provision.plugin import Staged
from dsh_installcheck.run.boot import Launch, boot, ended_cleanly
from dsh_installcheck.run.install import add, prepare
from dsh_installcheck.run.workspace import ASSETS, Workspace
from dsh_installcheck.system.process import Command

BROWSER_SETTING = "DSH_INSTALLCHECK_CHROMIUM"
BROWSER_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
PAGE_SECONDS = 60.0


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


def visit(workspace: Workspace, plugin: Staged | None, launch: Launch) -> bool:
    """Visit with the plugin, or as its control."""
    scenario = workspace.rig.scenario
    chromium, packages = find_browser()
    if not prepare(workspace, [plugin] if plugin else []) or (plugin and not add(workspace, "add", plugin)):
        return False

    def wrap(command: Command, folder: Path) -> Command:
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
            argv=[sys.executable, os.fspath(ASSETS / "browser_visit.py"), os.fspath(folder), *command.argv],
            env={**command.env, "PYTHONPATH": os.fspath(packages)},
            sandbox=workspace.sandbox(readable=[packages, chromium.resolve().parent]),
        )

    outcome = boot(workspace, "browser", launch.with_plugin() if plugin else launch, {"hold": True}, wrap=wrap)
    seen = workspace.recorder.files().get("browser.visit.json", b"")
    return ended_cleanly(outcome) and b'"rendered"' in seen
