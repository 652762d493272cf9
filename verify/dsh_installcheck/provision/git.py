"""Plugins in git repositories."""

import os
import re
from pathlib import Path

from dsh_installcheck.errors import InputError
from dsh_installcheck.provision.supply import Supply


def git_environment() -> dict[str, str]:
    """git gets the user's own environment, for their credentials. It never runs a repository's code."""
    return {**os.environ, "GIT_TERMINAL_PROMPT": "0"}


def pin_commit(supply: Supply, spec: str) -> tuple[str, str]:
    """The URL and the commit that URL#REF means now."""
    url, _, ref = spec.removeprefix("git+").partition("#")
    if url.startswith("github:"):
        url = f"https://github.com/{url.removeprefix('github:')}"
    if not re.fullmatch(r"[0-9a-f]{7,40}", ref):
        wanted = [f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}"] if ref else ["HEAD"]
        argv = ["git", "ls-remote", "--", url, *wanted]
        outcome = supply.fetch("ls-remote", argv, Path.cwd(), git_environment(), query=True)
        if not outcome.ok:
            raise supply.failure(outcome, "the plugin's git repository", "plugin.absent")
        commits = {line[41:]: line[:40] for line in outcome.stdout.decode(errors="replace").splitlines()}
        if not (commit := next((commits[name] for name in wanted if name in commits), None)):
            raise InputError(f"The plugin's git repository has no branch or tag {ref or 'HEAD'!r}.")
        ref = commit
    return url, ref


def clone(supply: Supply, source: str, folder: Path) -> Path:
    url, _, commit = source.rpartition("#")
    if url.startswith("file:"):
        supply.hide(Path(url.removeprefix("file://")), "<repository>")
    steps = {
        "clone": ["git", "clone", "--quiet", "--no-checkout", "--filter=blob:none", "--", url, folder],
        "checkout": ["git", "-C", folder, "checkout", "--quiet", "--detach", commit],
    }
    for name, argv in steps.items():
        outcome = supply.fetch(name, argv, folder.parent, git_environment())
        if not outcome.ok:
            raise supply.failure(outcome, "the plugin's git repository", "plugin.absent")
    if not (folder / "package.json").is_file():
        raise InputError("The plugin's git repository has no package.json at its top.")
    return folder
