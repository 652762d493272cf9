"""A cached shallow clone of the host's release tag."""

import json
import os
from pathlib import Path
from typing import Any

from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.formats.messages import gist
from dsh_installcheck.provision.cache.store import Entry
from dsh_installcheck.provision.network.access import installer, user_network
from dsh_installcheck.provision.plugins.git import git_environment
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.tools import Tools
from dsh_installcheck.scenario.model import Source
from dsh_installcheck.system.linux import Sandbox
from dsh_installcheck.system.process import Command, run


def host_clone(provisioner: Provisioner, tools: Tools, source: Source, version: str, sandbox: Sandbox | None) -> Entry:
    """Return a cached clone of the host. Its facts are its `commit`, its `version` and its prepared `state`."""
    tag = f"dsh-v{version}"
    url = Path(source.repository).as_uri() if Path(source.repository).is_absolute() else source.repository

    def build(folder: Path) -> dict[str, Any]:
        argv = ["git", "clone", "--quiet", "--depth=1", "--branch", tag, "--", url, folder]
        outcome = provisioner.fetch("clone", argv, folder.parent, git_environment())
        if not outcome.ok:
            raise provisioner.failure(outcome, f"the host's tag {tag}", "suite.source")
        commit = _git(folder, "rev-parse", "HEAD").strip()
        if (on_disk := _version(folder)) != version:
            raise UnavailableError("suite.source", f"The tag {tag} (commit {commit[:12]}) holds version {on_disk}.")
        network = user_network(provisioner).anonymous() if sandbox else None
        with installer(provisioner, tools.programs, retries=2, network=network) as (work, env):
            readable = [*provisioner.programs, *tools.node.folders, *user_network(provisioner).certificate_paths]
            writable = [folder, work.parent]
            prefix = (
                sandbox.arguments(readable=[*readable, folder / ".git"], writable=writable, network=True)
                if sandbox
                else []
            )
            for number, words in enumerate(source.prepare, 1):
                command = Command(words, folder, env, provisioner.timeout, prefix)
                if not (outcome := provisioner.recorder.run(f"prepare-{number}", command, installer=True)).ok:
                    reason = gist(provisioner.recorder.quotable(outcome))
                    message = f"Preparing {tag} with `{' '.join(words)}` failed: {reason}"
                    raise UnavailableError("suite.source", message)
        return {"commit": commit, "version": on_disk, "state": clone_state(folder)}

    provisioner.hide(Path(source.repository), "<repository>")
    key = (url, tag, source.prepare, tools.node.version)
    entry = provisioner.store.entry("source", key, f"source of dsh {version}", build)
    if clone_state(entry.path) != entry.pointer.facts["state"]:
        entry.discard()
        entry = provisioner.store.entry("source", key, f"source of dsh {version}", build)
    return entry


def clone_state(folder: Path) -> list[str]:
    """List the commit, and every file that differs from it and that git does not ignore."""
    lines = _git(folder, "status", "--porcelain", "--untracked-files=all").splitlines()
    stamps = [path.stat().st_mtime_ns if (path := folder / line[3:]).is_file() else 0 for line in lines]
    return [
        f"HEAD\t{_git(folder, 'rev-parse', 'HEAD').strip()}",
        *(f"{a[3:]}\t{b}" for a, b in zip(lines, stamps, strict=True)),
    ]


def _git(folder: Path, *arguments: str) -> str:
    # The suite can write to .git/config, where fsmonitor names a program for `status` to run.
    argv = ["git", "-c", "core.fsmonitor=false", "--no-optional-locks", *arguments]
    return run(Command(argv, folder, {"PATH": os.environ.get("PATH", os.defpath)}, 120)).output


def _version(folder: Path) -> str:
    for name in ("apps/cli/package.json", "package.json"):
        if (folder / name).is_file():
            return str(json.loads((folder / name).read_bytes()).get("version"))
    return "none"
