"""Pack a plugin's folder with its own package manager."""

import os
import re
import shutil
from pathlib import Path

from dsh_installcheck.errors import InputError, UnavailableError
from dsh_installcheck.formats.manifest import read_manifest
from dsh_installcheck.formats.messages import gist
from dsh_installcheck.provision.access import installer, user_network
from dsh_installcheck.provision.node import npm_command
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.run_outputs import is_run_output
from dsh_installcheck.provision.toolchain import provide_tools
from dsh_installcheck.system import linux
from dsh_installcheck.system.process import Command

MANAGER_BY_FILE = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
SOURCE_SUFFIXES = {".js", ".mjs", ".cjs", ".ts", ".json", ".yml", ".yaml", ".node", ".wasm"}
UNPACKED_LIMIT = 2000


def package_manager(folder: Path) -> tuple[str, Path]:
    """The manager, and the root of the project or workspace that names it."""
    for place in (folder, *folder.parents):
        try:
            manifest = (place / "package.json").read_bytes()
        except OSError:
            manifest = b""
        if place == folder:
            declared = str(read_manifest(folder).data.get("packageManager", "")).partition("@")[0]
            if declared in MANAGER_BY_FILE.values():
                return declared, place
        if place == folder or b'"workspaces"' in manifest or (place / "pnpm-workspace.yaml").exists():
            for file, manager in MANAGER_BY_FILE.items():
                if (place / file).exists():
                    return manager, place
        if (place / ".git").exists():
            break
    return "npm", folder


def pack(
    provisioner: Provisioner, folder: Path, destination: Path, *, checkout: Path | None, isolate: bool
) -> tuple[Path, str]:
    """Give the tarball and the manager's name. A folder in a fetched `checkout` never gets the user's environment."""
    manager, root = package_manager(folder)
    tools = provide_tools(provisioner, pnpm=_declared_pnpm(root))
    program = npm_command(provisioner, tools.node) if manager == "npm" else [manager]
    target = os.fspath(destination / "plugin.tgz")
    arguments = {
        "yarn": ["pack", "--out" if (root / ".yarnrc.yml").exists() else "--filename", target],
        "bun": ["pm", "pack", "--destination", os.fspath(destination)],
    }.get(manager, ["pack", "--pack-destination", os.fspath(destination)])
    provisioner.hide(root, "<plugin>")
    # The folder's scripts could read a credential, and its .npmrc could send one through a proxy of its choice.
    with installer(provisioner, tools.programs, retries=2, anonymous=isolate) as (work, env):
        if not shutil.which(program[0], path=env["PATH"]):
            raise UnavailableError("plugin.pack", f"The plugin is packed with {manager}, which is not on PATH.")
        readable = [*(entry.path for entry in provisioner.entries), *tools.node.folders]
        readable += user_network(provisioner).anonymous().certificate_paths
        writable = [checkout or root, destination, work.parent]
        sandbox = linux.sandbox(readable=readable, writable=writable, network=True) if isolate else []
        if not checkout and not isolate:
            own = {name: env[name] for name in ("PATH", "TMPDIR", "npm_config_cache", "npm_config_update_notifier")}
            env = {"HOME": env["HOME"], **os.environ, **own}
        # A checkout is built as npm builds a git dependency: with its development dependencies.
        builds = checkout and {"prepare", "prepack"} & read_manifest(folder).table("scripts").keys()
        for name, words in [*([("dependencies", ["install"])] if builds else []), ("pack", arguments)]:
            command = Command([*program, *words], folder, env, provisioner.timeout, sandbox)
            outcome = provisioner.recorder.run(name, command, installer=True)
            if not outcome.ok:
                reason = "it timed out" if outcome.timed_out else gist(provisioner.recorder.quotable(outcome), lines=4)
                raise UnavailableError("plugin.pack", f"`{manager} {words[0]}` failed: {reason}")
    tarballs = list(destination.glob("*.tgz"))
    if len(tarballs) != 1:
        raise InputError(f"Packing {folder.name} gave {len(tarballs)} tarballs; name the folder of one package.")
    return tarballs[0], manager


def _declared_pnpm(root: Path) -> str | None:
    """The pnpm that `packageManager` pins, if it is one that --pnpm could name too."""
    manifest = (root / "package.json").read_bytes() if (root / "package.json").is_file() else b""
    match = re.search(rb'"packageManager"\s*:\s*"pnpm@(1[012]\.\d+\.\d+)[+"]', manifest)
    return match[1].decode() if match else None


def left_out(folder: Path, packed: set[str]) -> list[str]:
    """The code and data in the folder that the package manager did not put into the tarball."""
    found: list[str] = []
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(
            name for name in folders if name != "node_modules" and name[0] != "." and not is_run_output(name)
        )
        paths = (Path(parent, name).relative_to(folder) for name in sorted(files) if name[0] != ".")
        found += [p.as_posix() for p in paths if p.suffix in SOURCE_SUFFIXES and p.as_posix() not in packed]
        if len(found) >= UNPACKED_LIMIT:
            break
    return [name.encode(errors="replace").decode() for name in found[:UNPACKED_LIMIT]]
