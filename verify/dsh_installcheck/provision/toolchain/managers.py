"""Find out which package manager a project has, fetch it, and make its command lines."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dsh_installcheck.formats.manifest import MANIFEST_LIMIT
from dsh_installcheck.provision.network.access import installer
from dsh_installcheck.provision.network.settings import ADDRESS, Network
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.node import Node, npm_command
from dsh_installcheck.provision.toolchain.tools import PINNED_PNPM
from dsh_installcheck.system.machine import npm_platform
from dsh_installcheck.system.native import native

MANAGER_BY_FILE = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
CLASSIC_YARN, MODERN_YARN, BUN = "1.22.22", "4.19.0", "1.5.0"
DECLARED = re.compile(r"(npm|pnpm|yarn|bun)(?:@(\d+\.\d+\.\d+)(?:\+.*)?|@.*)?")


@dataclass(frozen=True)
class Manager:
    name: str
    # The root folder of the project or workspace.
    root: Path
    # Empty for npm, which is Node's own, and for the default pnpm.
    version: str = ""

    @property
    def modern_yarn(self) -> bool:
        return self.name == "yarn" and not self.version.startswith("1.")

    @property
    def install(self) -> list[str]:
        """The arguments that install the dependencies, from the lock file if there is one."""
        locks = (file for file, name in MANAGER_BY_FILE.items() if name == self.name and "workspace" not in file)
        locked = any((self.root / file).exists() for file in locks)
        if self.name == "npm":
            return ["ci" if locked else "install", "--include=dev", "--no-audit", "--no-fund"]
        if self.modern_yarn:
            return ["install", "--immutable" if locked else "--no-immutable"]
        return ["install", *(["--frozen-lockfile"] if locked else [])]

    def pack(self, destination: Path) -> list[str]:
        if self.name == "yarn":
            return ["pack", "--out" if self.modern_yarn else "--filename", os.fspath(destination / "plugin.tgz")]
        words = ["pm", "pack", "--destination"] if self.name == "bun" else ["pack", "--pack-destination"]
        return [*words, os.fspath(destination)]


def project_manifest(folder: Path) -> dict[str, Any]:
    """Read package.json without checking it, since a workspace's manifest needs neither a name nor a version."""
    file = folder / "package.json"
    with suppress(OSError, ValueError, RecursionError):
        if file.is_file() and file.stat().st_size <= MANIFEST_LIMIT:
            data = json.loads(file.read_text("utf-8-sig"))
            return data if isinstance(data, dict) else {}
    return {}


def is_workspace(folder: Path) -> bool:
    return "workspaces" in project_manifest(folder) or (folder / "pnpm-workspace.yaml").exists()


def package_manager(folder: Path) -> Manager:
    """Choose by `packageManager`, else by the lock file, else npm. The root is the nearest lock or workspace."""
    root, by_file = folder, None
    for place in (folder, *folder.parents):
        if place == folder or is_workspace(place):
            by_file = next((name for file, name in MANAGER_BY_FILE.items() if (place / file).exists()), None)
            if by_file or (is_workspace(place) and project_manifest(place).get("packageManager")):
                root = place
                break
        if (place / ".git").exists():
            break
    fields = (str(project_manifest(place).get("packageManager")) for place in (folder, root))
    declared = next(filter(None, map(DECLARED.fullmatch, fields)), None)
    name = declared[1] if declared else by_file or "npm"
    return Manager(name, root, _version(name, (declared[2] or "") if declared else "", root))


def _version(name: str, pinned: str, root: Path) -> str:
    if name == "pnpm":
        if pinned.partition(".")[0] in PINNED_PNPM:
            return pinned
        # pnpm 11 stopped reading this field, and would find a lock file that was made with it out of date.
        older = (pinned and int(pinned.partition(".")[0]) < 10) or "pnpm" in project_manifest(root)
        return PINNED_PNPM["10"] if older else ""
    if name == "yarn":
        lock = root / "yarn.lock"
        modern = (root / ".yarnrc.yml").exists() or (lock.is_file() and b"\n__metadata:" in lock.read_bytes())
        return pinned or (MODERN_YARN if modern else CLASSIC_YARN)
    return (pinned or BUN) if name == "bun" else ""


def provide_manager(provisioner: Provisioner, node: Node, manager: Manager) -> Path:
    """The folder with the yarn or bun command, from its makers' npm package."""
    if manager.name == "bun":
        # The package `bun` would fetch every variant for the platform, and choose with a script.
        package = f"@oven/bun-{npm_platform(arm='aarch64', windows='windows')}"
    else:
        package = "@yarnpkg/cli-dist" if manager.modern_yarn else "yarn"
    spec = f"{package}@{manager.version}"

    def build(folder: Path) -> dict[str, Any]:
        options = ["--prefix", folder, "--ignore-scripts", "--no-save", "--no-package-lock", "--no-audit"]
        with installer(provisioner, [node.path.parent]) as (work, env):
            outcome = provisioner.fetch(
                manager.name, [*npm_command(provisioner, node), "install", *options, spec], work, env
            )
        if not outcome.ok:
            raise provisioner.failure(outcome, spec, "toolchain.unavailable")
        if manager.name == "bun":
            (program := folder / "node_modules" / package / "bin" / f"bun{native.PROGRAM_SUFFIX}").chmod(0o755)
            (folder / "node_modules" / ".bin").mkdir(exist_ok=True)
            for command in ("bun", "bunx"):
                (folder / "node_modules" / ".bin" / f"{command}{native.PROGRAM_SUFFIX}").hardlink_to(program)
        return {}

    entry = provisioner.cached("manager", spec, f"{manager.name} {manager.version}", build)
    return entry.path / "node_modules" / ".bin"


def yarn_settings(network: Network) -> str:
    """Return the network settings as a .yarnrc.yml, since modern yarn reads neither .npmrc nor proxy variables."""
    npm = dict(network.npm)
    registries = {key.removesuffix("registry").strip("@:"): url for key, url in npm.items() if key.endswith("registry")}
    plain = (ADDRESS.fullmatch(url) for url in registries.values() if url.startswith("http:"))
    tokens = {key.removesuffix(":_authToken"): token for key, token in npm.items() if key.endswith(":_authToken")}
    settings = {
        "npmRegistryServer": registries.get(""),
        "npmScopes": {scope: {"npmRegistryServer": url} for scope, url in registries.items() if scope},
        "npmRegistries": {
            place.rstrip("/"): {"npmAuthToken": token, "npmAlwaysAuth": True} for place, token in tokens.items()
        },
        "unsafeHttpWhitelist": [url["place"].partition(":")[0] for url in plain if url],
        "httpsCaFilePath": npm.get("cafile"),
    }
    # yarn has no list of exceptions, so a proxy is passed on only if none of the registries is one.
    exceptions = [name.strip(" .*") for key in ("NO_PROXY", "no_proxy") for name in network.env.get(key, "").split(",")]
    if not any(name and name in url for name in exceptions for url in registries.values()):
        for key, variable in (("httpProxy", "http_proxy"), ("httpsProxy", "https_proxy")):
            variables = network.env.get(variable) or network.env.get(variable.upper())
            settings[key] = npm.get(variable.replace("_", "-")) or npm.get("proxy") or variables
    return json.dumps({key: value for key, value in settings.items() if value})
