"""Get a browser: the machine's Chrome, Edge or Chromium, or else Playwright's build of Chromium in the cache."""

import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.system.linux import Sandbox
from dsh_installcheck.system.native import native
from dsh_installcheck.system.scratch import scratch_folder

CHECK, SETTING = "browser.unavailable", "DSH_INSTALLCHECK_CHROMIUM"
NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge", "msedge")


@dataclass(frozen=True)
class Browser:
    program: Path

    @property
    def folders(self) -> list[Path]:
        return [self.program.parent]

    @property
    def build(self) -> tuple[str, float]:
        """What tells one build from another, without starting it."""
        return os.fspath(self.program), self.program.stat().st_mtime


def provide_browser(provisioner: Provisioner, sandbox: Sandbox | None) -> Browser:
    if chosen := os.environ.get(SETTING):
        if (program := shutil.which(chosen)) is None:
            raise UnavailableError(CHECK, f"{SETTING} names no program.")
        return _browser_at(program, sandbox)
    installed = (_browser_at(program, sandbox) for program in _installed())
    return next((one for one in installed if sandbox is None or _starts_in(sandbox, one)), None) or _fetched(
        provisioner
    )


def _installed() -> Iterator[str]:
    return filter(None, map(shutil.which, (*NAMES, *native.browser_places())))


def _browser_at(program: str, sandbox: Sandbox | None) -> Browser:
    # A sandbox shows a link's target only if that is what it is given. Outside one, a snap needs its link's name.
    return Browser(Path(program).resolve() if sandbox else Path(program).absolute())


@functools.cache
def _starts_in(sandbox: Sandbox, browser: Browser) -> bool:
    """A browser from snap or Flatpak needs a sandbox of its own, which it cannot make inside ours."""
    argv = [*sandbox.arguments(readable=browser.folders), os.fspath(browser.program), "--version"]
    env = {"PATH": os.defpath, "HOME": "/tmp"}
    return subprocess.run(argv, capture_output=True, env=env, timeout=60, check=False).returncode == 0


def _fetched(provisioner: Provisioner) -> Browser:
    def build(folder: Path) -> dict[str, Any]:
        with scratch_folder() as scratch:
            argv = [sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"]
            outcome = provisioner.fetch(
                "browser", argv, scratch, {**os.environ, "PLAYWRIGHT_BROWSERS_PATH": os.fspath(folder)}
            )
        names = (f"{name}{native.PROGRAM_SUFFIX}" for name in ("chrome-headless-shell", "headless_shell"))
        if not (outcome.ok and (programs := [program for name in names for program in folder.glob(f"*/*/{name}")])):
            reason = provisioner.failure(outcome, "Chromium", CHECK).message
            raise UnavailableError(CHECK, f"This machine has no Chrome, Edge or Chromium that can be used. {reason}")
        return {"program": programs[0].relative_to(folder).as_posix()}

    version = metadata.version("playwright")
    entry = provisioner.cached("browser", version, f"Chromium for Playwright {version}", build)
    return Browser(entry.path / entry.pointer.facts["program"])
