"""A plugin's package.json."""

import json
import posixpath
import re
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dsh_installcheck.errors import InputError, LimitError
from dsh_installcheck.formats.host_spec import spell_host
from dsh_installcheck.formats.versions import exact_version, in_family, npm_order

CLIENT_CONDITIONS = ("browser", "import", "require", "default")
PACKAGE_NAME = r"(?:@[A-Za-z0-9~_][\w.~-]*/)?[A-Za-z0-9~][\w.~-]*"
# This profile exists only in the desktop application, and not on the command line.
DESKTOP_PROFILE = "desktop"
# In these profiles, standard output carries an answer or a protocol.
PROGRAM_PROFILES = ("headless", "sdk", "sdk-minimal", "acp")
SOURCES = "dshSources"
ENGINE = "engines.dsh"
# As the range of a peer, dsh takes these to mean its own version.
ANY_RELEASE = ("workspace:*", "workspace:^", "workspace:~")
MANIFEST_LIMIT = 4 * 1024 * 1024
# A private package needs no version, and pnpm installs it from git as this one.
NO_VERSION = "0.0.0"


@dataclass(frozen=True)
class Manifest:
    data: dict[str, Any]
    has_bom: bool

    @property
    def name(self) -> str:
        return str(self.data["name"])

    @property
    def version(self) -> str:
        return str(self.data.get("version", NO_VERSION))

    def table(self, *path: str) -> dict[str, Any]:
        """The object at `path`, or an empty one."""
        value: Any = self.data
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, dict) else {}

    @property
    def patches(self) -> list[str]:
        declared = self.table("dsh", "bundle").get("patch")
        paths = declared if isinstance(declared, list) else [declared]
        return [posixpath.normpath(path) for path in paths if isinstance(path, str)]

    @property
    def has_client(self) -> bool:
        return bool(self.table("dsh").get("client"))

    @property
    def declared_releases(self) -> dict[str, Any]:
        return self.table("dsh", "compatibility", "dshReleases")

    @property
    def declared_versions(self) -> list[str]:
        """The versions in dshReleases. A key such as `0.2.0-rc.2+`, which the store refuses, still counts."""
        return sorted(filter(None, (exact_version(key.rstrip("+")) for key in self.declared_releases)), key=npm_order)

    @property
    def declared_hosts(self) -> dict[str, str]:
        """The host spec of each declared version. `claims --write` records which were not verified from npm."""
        sources = self.table("dsh", "compatibility", SOURCES)
        return {
            version: spell_host("wheel" if sources.get(version) == "wheel" else "npm", version)
            for version in self.declared_versions
        }

    def is_declared_incompatible(self, version: str) -> bool:
        return "incompatible" in (
            status for key, status in self.declared_releases.items() if exact_version(key.rstrip("+")) == version
        )

    @property
    def declared_profiles(self) -> list[str]:
        profiles = self.table("dsh", "compatibility").get("profiles")
        return (
            list(dict.fromkeys(name for name in profiles if isinstance(name, str)))
            if isinstance(profiles, list)
            else []
        )

    @property
    def declared_profile(self) -> str | None:
        names = [name for name in self.declared_profiles if name != DESKTOP_PROFILE]
        return "web" if "web" in names else next(iter(names), None)

    @property
    def host_ranges(self) -> dict[str, str]:
        """The version ranges that dsh weighs when it admits a plugin."""
        ranges = {name: str(wanted) for name, wanted in self.table("peerDependencies").items() if in_family(name)}
        engine = self.table("engines").get("dsh")
        return ranges if engine is None else {**ranges, ENGINE: str(engine)}

    @property
    def bundles_dependencies(self) -> bool:
        return bool(self.data.get("bundleDependencies") or self.data.get("bundledDependencies"))

    def builds_from_git(self, files: Container[str]) -> bool:
        """Whether pnpm wants to run a script when it takes these files from a repository."""
        scripts = {name for name, command in self.table("scripts").items() if command}
        main = posixpath.normpath(str(self.data.get("main") or "index.js"))
        return "prepare" in scripts or (main not in files and bool(scripts & {"prepublish", "prepack", "publish"}))

    def owns(self, module: str) -> bool:
        return module == self.name or module.startswith(f"{self.name}/") or f"/node_modules/{self.name}/" in module

    def export_target(self, subpath: str, conditions: tuple[str, ...]) -> str | None:
        """The file that `exports` gives for a subpath. Patterns are not followed."""
        target = self.data.get("exports")
        if isinstance(target, dict) and any(key.startswith(".") for key in target):
            target = target.get(subpath)
        elif subpath != ".":
            return None
        while isinstance(target, dict):
            target = next((value for key, value in target.items() if key in conditions), None)
        return posixpath.normpath(target) if isinstance(target, str) else None


def parse_manifest(raw: bytes, label: str) -> Manifest:
    if len(raw) > MANIFEST_LIMIT:
        raise LimitError(f"{label} is past the limit of {MANIFEST_LIMIT // 2**20} MiB.")
    try:
        data = json.loads(raw.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{label} is not UTF-8 text; save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{label} is not valid JSON: {error}.") from None
    if not isinstance(data, dict):
        raise InputError(f"{label} must hold a JSON object.")
    for key, pattern in (("name", PACKAGE_NAME), ("version", r"v?\d+\.\d+\.\d+[\w.+-]*")):
        value = data.get(key, NO_VERSION if key == "version" and data.get("private") is True else None)
        if not isinstance(value, str) or not re.fullmatch(pattern, value, re.ASCII):
            raise InputError(f'{label} needs a valid "{key}", and has {json.dumps(value)[:80]}.')
    return Manifest(data, raw.startswith(b"\xef\xbb\xbf"))


def read_manifest(folder: Path) -> Manifest:
    path = folder / "package.json"
    if not path.is_file():
        raise InputError(f"There is no package.json in {folder}; name the plugin's folder.")
    with path.open("rb") as stream:
        return parse_manifest(stream.read(MANIFEST_LIMIT + 1), str(path))


def unmet_ranges(ranges: dict[str, str], satisfied: dict[str, bool]) -> dict[str, str]:
    """Return the ranges that the host does not meet. dsh treats an empty range as never met."""
    return {
        name: wanted
        for name, wanted in ranges.items()
        if (satisfied.get(name) is False or not wanted.strip()) and (name == ENGINE or wanted not in ANY_RELEASE)
    }


def excluding_ranges(ranges: dict[str, str], satisfied: dict[str, bool]) -> dict[str, str]:
    """Return the ranges with which the author excludes a release. A host's `Admission` says which ones it enforces."""
    unmet = unmet_ranges(ranges, satisfied)
    return {} if ENGINE in ranges and ENGINE not in unmet else unmet
