"""Decide whether plugin code runs in a sandbox, and get one: bubblewrap from PATH, or else from conda-forge."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from dsh_installcheck.errors import InputError, UnavailableError
from dsh_installcheck.provision.plugins.git import ask_git, holds_home, repository_top
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.conda import from_conda
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.system.linux import HAS_SANDBOXES, SANDBOX_PROGRAM, Sandbox, why_unusable

CHECK = "isolation.unavailable"


def provide_sandbox(provisioner: Provisioner, scenario: Scenario, *, fetched: bool = False) -> Sandbox | None:
    """Return the sandbox, or None if the user trusts the plugins.

    A machine that can have no sandbox also gives None, unless --isolate is set, or a plugin was `fetched` and the
    machine is not disposable. A failed download of bubblewrap is an error.
    """
    if scenario.is_trusting:
        return None
    reason = "it needs Linux"
    if HAS_SANDBOXES:
        program = (
            shutil.which(SANDBOX_PROGRAM) or from_conda(provisioner, "sandbox", "bubblewrap", "bin/bwrap", CHECK)[0]
        )
        sandbox = Sandbox(os.path.abspath(program))  # noqa: PTH100 - keeps links
        if not (reason := why_unusable(sandbox)):
            return sandbox
    if scenario.isolate or (fetched and not provisioner.disposable):
        raise UnavailableError(CHECK, f"There can be no sandbox on this machine: {reason}.")
    return None


def refuse_without_sandbox(provisioner: Provisioner, scenario: Scenario, code: str) -> None:
    """Refuse to run a stranger's `code` on a machine that can have no sandbox. The cell reports other faults."""
    with suppress(UnavailableError):
        if provide_sandbox(provisioner, scenario) is None and not (scenario.is_trusting or provisioner.disposable):
            raise InputError(
                f"This machine can have no sandbox, which needs Linux with user namespaces, so {code} would run as you."
                " Pass --trust-plugins to allow that."
            )


def project_view(root: Path) -> tuple[list[Path], list[Path]]:
    """What a sandbox shows read-only, and what it hides, for commands that run in a user's own project.

    A hook or a setting that they left in .git would later run as the user, and its config can hold a token.
    """
    top = repository_top(root)
    if top is None:
        return [], []
    # A project uses the tools and settings above it.
    if top != root and (holds_home(top) or not ask_git(root, "ls-files")):
        return [], []
    return [top, top / ".git"], [top / ".git" / "config"]
