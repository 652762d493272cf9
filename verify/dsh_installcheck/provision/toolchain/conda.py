"""Programs that the machine lacks, from conda-forge."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.system.scratch import scratch_folder


def from_conda(provisioner: Provisioner, kind: str, spec: str, program: str, check: str) -> tuple[Path, str]:
    """Install a program in the cache, and return its path and version. `check` is the id that reports a failure."""

    def build(prefix: Path) -> dict[str, Any]:
        with scratch_folder() as scratch:
            argv = [sys.executable, "-m", "dsh_installcheck.provision.toolchain.conda_install", spec, prefix, scratch]
            outcome = provisioner.fetch(kind, argv, scratch, os.environ)
        if not outcome.ok:
            raise provisioner.failure(outcome, f"{spec} from conda-forge", check)
        if not (version := answer_of(prefix / program, "--version")):
            raise UnavailableError(check, f"conda-forge's {spec} does not run on this machine.")
        return {"version": version.removeprefix("v")}

    entry = provisioner.cached(kind, spec, spec, build)
    return entry.path / program, entry.pointer.facts["version"]


def answer_of(program: Path | str, *arguments: str) -> str:
    env = {name: value for name, value in os.environ.items() if not name.startswith("NODE_")}
    try:
        done = subprocess.run([program, *arguments], capture_output=True, env=env, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return os.fsdecode(done.stdout).strip()
