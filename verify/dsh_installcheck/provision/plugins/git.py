"""Plugins in git repositories."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from dsh_installcheck.errors import InputError
from dsh_installcheck.provision.plugins.monorepo import plugins_inside
from dsh_installcheck.provision.provisioner import STEP_SECONDS, Provisioner
from dsh_installcheck.system.encoding import readable
from dsh_installcheck.system.places import home_folder
from dsh_installcheck.system.process import Command, run
from dsh_installcheck.system.scratch import scratch_folder

# How GitHub's pages, and so most catalogues, link to a folder.
GITHUB_FOLDER = re.compile(r"(https://github\.com/[^/#]+/[^/#]+)/tree/([^/#]+)/?([^#]*)(?:#.*)?")
SHORTHANDS = {"github": "https://github.com/", "gitlab": "https://gitlab.com/", "bitbucket": "https://bitbucket.org/"}
# Inside a git hook, these variables would point a command at the user's own repository.
HOOK_VARIABLES = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")


@dataclass(frozen=True)
class GitSource:
    url: str
    ref: str
    folder: str

    @classmethod
    def parse(cls, spec: str) -> "GitSource":
        """Parse pnpm's URL#REF&path:/FOLDER, in which both parts after the # are optional."""
        if link := GITHUB_FOLDER.fullmatch(spec):
            return cls(link[1], link[2], link[3].strip("/"))
        url, _, fragment = spec.removeprefix("git+").partition("#")
        parts = fragment.split("&")
        return cls(
            re.sub(rf"^({'|'.join(SHORTHANDS)}):", lambda match: SHORTHANDS[match[1]], url),
            "&".join(part for part in parts if not part.startswith("path:")),
            next((part.removeprefix("path:").strip("/") for part in parts if part.startswith("path:")), ""),
        )

    def __str__(self) -> str:
        return f"{self.url}#{self.ref}" + (f"&path:/{self.folder}" if self.folder else "")

    @property
    def name(self) -> str:
        """The name to show until the package's own name is known."""
        repository = re.split(r"[/:]", self.url.rstrip("/"))[-1].removesuffix(".git")
        return f"{repository}/{self.folder}".removesuffix("/")


def repository_top(folder: Path) -> Path | None:
    return next((place for place in (folder, *folder.parents) if (place / ".git").exists()), None)


def holds_home(top: Path) -> bool:
    """Whether a repository is the user's whole home, as one of dot-files is."""
    return (home_folder() or top).resolve().is_relative_to(top)


def path_in_repository(folder: Path | None) -> str:
    """Return a folder's path from the top of its repository, or an empty text for the top and where there is none."""
    top = folder and repository_top(folder)
    return readable("/".join(folder.relative_to(top).parts)) if folder and top else ""


def git_environment() -> dict[str, str]:
    """Return the user's own environment, which git needs for credentials. git never runs a repository's code."""
    return {**os.environ, "GIT_TERMINAL_PROMPT": "0"}


def ask_git(folder: Path, *words: str) -> str:
    """Run a local git command, and return its output, or an empty text if it fails."""
    # The folder's settings may be a stranger's, and git runs the monitor that they name whenever it reads the index.
    argv = ["git", "-c", "core.fsmonitor=false", *words]
    env = {name: value for name, value in git_environment().items() if name not in HOOK_VARIABLES}
    outcome = run(Command(argv, folder, env, STEP_SECONDS, stdout_limit=2**28))
    return os.fsdecode(outcome.stdout) if outcome.ok else ""


def pin_commit(provisioner: Provisioner, spec: str) -> GitSource:
    """The source, with the commit that its ref means now."""
    source = GitSource.parse(spec)
    if re.fullmatch(r"[0-9a-f]{40}", ref := source.ref):
        return source
    wanted = [f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}"] if ref else ["HEAD"]
    commits = remote_commits(provisioner, source.url, wanted)
    # As in git, a tag or branch such as 20260101 comes before a commit whose id begins with those digits.
    abbreviated = ref if re.fullmatch(r"[0-9a-f]{7,39}", ref) else None
    if not (commit := next((commits[name] for name in wanted if name in commits), abbreviated)):
        raise InputError(f"The plugin's git repository has no branch or tag {ref or 'HEAD'!r}.")
    return replace(source, ref=commit)


def remote_commits(provisioner: Provisioner, url: str, patterns: list[str]) -> dict[str, str]:
    """Ask a repository for the commit of each ref that matches a pattern."""
    argv = ["git", "ls-remote", "--", url, *patterns]
    # Avoid the working folder: its .git/config may be a stranger's, and can name a proxy or a credential helper.
    with scratch_folder() as empty:
        outcome = provisioner.fetch("ls-remote", argv, empty, git_environment(), query=True)
    if not outcome.ok:
        raise provisioner.failure(outcome, "the plugin's git repository", "plugin.absent")
    return {line[41:]: line[:40] for line in outcome.stdout.decode(errors="replace").splitlines()}


def clone(provisioner: Provisioner, pinned: str, checkout: Path) -> Path:
    """Clone a pinned commit, and return the plugin's folder in the checkout."""
    source = GitSource.parse(pinned)
    if source.url.startswith("file:"):
        provisioner.hide(Path(source.url.removeprefix("file://")), "<repository>")
    steps = {
        "clone": ["git", "clone", "--quiet", "--no-checkout", "--filter=blob:none", "--", source.url, checkout],
        "checkout": ["git", "-C", checkout, "checkout", "--quiet", "--detach", source.ref],
    }
    for name, argv in steps.items():
        outcome = provisioner.fetch(name, argv, checkout.parent, git_environment())
        if not outcome.ok:
            raise provisioner.failure(outcome, "the plugin's git repository", "plugin.absent")
    # The folder is packed into the evidence, so neither .. nor a link may lead it out of the checkout.
    folder = Path(os.path.realpath(checkout / source.folder))
    inside = folder.is_relative_to(checkout)
    if inside and (plugins := plugins_inside(folder)):
        path = f"#path:/{source.folder}/FOLDER".replace("//", "/")
        raise InputError(f"The git address is not a plugin's; name one of these folders with {path}: {plugins}.")
    # A link could name any file of this machine.
    if not inside or not (folder / "package.json").is_file() or (folder / "package.json").is_symlink():
        place = f"in {source.folder}" if source.folder else "at its top; name a folder with #path:/FOLDER"
        raise InputError(f"The plugin's git repository has no package.json {place}.")
    return folder
