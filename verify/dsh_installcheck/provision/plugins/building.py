"""Implement `--build`: turn a fresh clone into what its maintainer would pack."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dsh_installcheck.formats.manifest import Manifest, read_manifest
from dsh_installcheck.provision.network.settings import without_login
from dsh_installcheck.provision.plugins.git import ask_git, git_environment, repository_top
from dsh_installcheck.provision.plugins.project import Project
from dsh_installcheck.provision.toolchain.managers import package_manager, project_manifest

CHECK = "plugin.build"
DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")


def needs_building(folder: Path, manifest: Manifest) -> bool:
    """Whether a fresh clone cannot be packed as it is."""
    scripts, specs = (
        manifest.table("scripts"),
        (spec for table in DEPENDENCIES for spec in manifest.table(table).values()),
    )
    if any(str(spec).startswith(("workspace:", "catalog:")) for spec in specs):
        return True
    top = repository_top(folder)
    has_tools = any(map(_declares_tools, (folder, package_manager(folder).root))) or (
        top and enclosing_tools_folder(folder, top)
    )
    if scripts.keys() & {"prepare", "prepack"} and has_tools:
        return True
    main = None if "exports" in manifest.data else posixpath.normpath(str(manifest.data.get("main") or "index.js"))
    exported = (
        manifest.export_target(subpath, ("node", "browser", "import", "default")) for subpath in (".", "./client")
    )
    tracked = set(ask_git(folder, "ls-files", "-z").split("\0")) if top else set()
    entries = [name for name in (main, *exported, *manifest.patches) if name and Path(name).suffix]
    committed = (name in tracked if "package.json" in tracked else (folder / name).exists() for name in entries)
    return ("build" in scripts or _has_build(package_manager(folder).root)) and not all(committed)


def enclosing_tools_folder(folder: Path, top: Path) -> Path | None:
    """Find the enclosing project whose build tools Node would load, if this one has no tools and no workspace."""
    if package_manager(folder).root != folder or _declares_tools(folder):
        return None
    return next((place for place in folder.parents if place.is_relative_to(top) and _declares_tools(place)), None)


def forget_login(top: Path) -> None:
    """Remove the login from the clone's remote address, before a stranger's code can read it."""
    origin = ask_git(top, "config", "--get", "remote.origin.url").strip() if (top / ".git").is_dir() else ""
    if origin.startswith("http"):
        ask_git(top, "config", "--", "remote.origin.url", without_login(origin))


def fetch_submodules(project: Project, top: Path) -> None:
    """Fetch the missing submodules. In the sandbox git has no credentials, since a stranger chooses the addresses."""
    if not ((top / ".gitmodules").is_file() and (top / ".git").is_dir()):
        return
    entries = ask_git(top, "ls-files", "-z", "--stage").split("\0")
    links = [entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")]
    if empty := [path for path in links if not any((top / path).glob("*"))]:
        env = project.env | {"GIT_TERMINAL_PROMPT": "0"} if project.sandbox else git_environment()
        argv = ["git", "submodule", "update", "--quiet", "--init", "--recursive", "--", *empty]
        replace(project, env=env).run("submodules", argv, CHECK, top)


def install_dependencies(project: Project, step: str = "dependencies") -> None:
    project.run(step, [*project.program, *project.manager.install], CHECK, project.manager.root)


def build(project: Project, commands: Sequence[Sequence[str]]) -> None:
    """Run `commands`, or else the build script. The workspace packages that the plugin needs are built first."""
    manifest, root, script = read_manifest(project.folder), project.manager.root, [*project.program, "run", "build"]
    if commands:
        steps = [(list(command), project.folder) for command in commands]
    elif root != project.folder and project.manager.name == "pnpm":
        steps = [([*project.program, "--filter", f"{manifest.name}...", "run", "--if-present", "build"], root)]
    else:
        steps = [(script, place) for place in dict.fromkeys((root, project.folder)) if _has_build(place)]
    for number, (argv, cwd) in enumerate(steps, 1):
        project.run("build" if len(steps) == 1 else f"build-{number}", argv, CHECK, cwd)


def _declares_tools(folder: Path) -> bool:
    return bool(project_manifest(folder).get("devDependencies"))


def _has_build(folder: Path) -> bool:
    return "build" in Manifest(project_manifest(folder), has_bom=False).table("scripts")
