"""Find the user's home as dsh does, and read one profile. Nothing here writes."""

import json
import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dsh_installcheck.errors import InputError
from dsh_installcheck.formats import user_patch
from dsh_installcheck.formats.manifest import MANIFEST_LIMIT, PACKAGE_NAME, Manifest
from dsh_installcheck.formats.user_patch import UserPatch, read_user_patch
from dsh_installcheck.formats.userfiles import read_text
from dsh_installcheck.formats.versions import HOST_PACKAGE, HOST_SCOPE, exact_version
from dsh_installcheck.formats.yamltree import YamlSyntaxError, parse_yaml
from dsh_installcheck.scenario.model import DEFAULT_PROFILE
from dsh_installcheck.system.native import native
from dsh_installcheck.system.places import home_folder

BASE_BUNDLE = f"{HOST_SCOPE}dsh-base"
# The bundle that makes each of dsh's own profiles. An old headless one also lists the web's.
APP_BUNDLES = {
    f"{HOST_SCOPE}dsh-headless": "headless",
    f"{HOST_SCOPE}dsh-web-app": "web",
    f"{HOST_SCOPE}dsh-sdk-app": "sdk",
    f"{HOST_SCOPE}dsh-acp-app": "acp",
    f"{HOST_SCOPE}dsh-sdk-minimal": "sdk-minimal",
}
BASE_ONLY = "bare"
# These files of a profile hold the approved builds and the version exemptions.
SETTINGS, EXEMPTIONS = "pnpm-workspace.yaml", "compatibility.json"


@dataclass(frozen=True)
class Profile:
    home: Path
    name: str
    manifest: Manifest
    # The user's patches, by their paths in the home.
    patches: dict[str, UserPatch]
    settings: dict[str, str]

    @property
    def folder(self) -> Path:
        return self.home / "profiles" / self.name

    @property
    def bundles(self) -> list[str]:
        return list(dict.fromkeys(map(str, self.manifest.table("dsh", "profile").get("bundles") or [])))

    @property
    def dependencies(self) -> dict[str, str]:
        tables = (self.manifest.table(name) for name in ("devDependencies", "optionalDependencies", "dependencies"))
        return {name: str(spec) for table in tables for name, spec in table.items()}

    @property
    def like(self) -> str:
        """The name of dsh's own profile for the same app, which serves as this profile's control."""
        return next((name for bundle, name in APP_BUNDLES.items() if bundle in self.bundles), BASE_ONLY)

    @property
    def approved_builds(self) -> list[str]:
        with suppress(YamlSyntaxError, AttributeError, TypeError):
            table = parse_yaml(self.settings.get(SETTINGS, ""), SETTINGS)
            allowed = [name for name, yes in (table.get("allowBuilds") or {}).items() if yes is True]
            names = (*allowed, *(table.get("onlyBuiltDependencies") or ()))
            return list(dict.fromkeys(found[0] for name in names if (found := re.match(PACKAGE_NAME, str(name)))))
        return []


def active_home() -> Path | None:
    if (chosen := os.environ.get("DSH_HOME", "")).strip():
        return Path(os.path.expanduser(chosen)).absolute()  # noqa: PTH111 - never raises
    return (folder := home_folder()) and folder / ".dsh"


def read_profile(given: str | None, name: str | None) -> Profile:
    home = Path(os.path.expanduser(given)).absolute() if given else active_home()  # noqa: PTH111 - never raises
    try:
        if home is None or not home.is_dir():
            raise InputError(f"There is no dsh home at {home or '~/.dsh'}. If yours is elsewhere, name that folder.")
        name = _chosen(home, name)
        folder = home / "profiles" / name
        files = (f"profiles/{name}/{user_patch.FILE}", user_patch.FILE)
        profile = Profile(
            home,
            name,
            Manifest(read_json(folder / "package.json"), has_bom=False),
            {label: read_user_patch(home / label, label) for label in files if os.path.lexists(home / label)},
            {file: read_text(folder / file) for file in (SETTINGS, EXEMPTIONS) if os.path.lexists(folder / file)},
        )
        _require_installed(profile)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
    return profile


def read_json(path: Path) -> dict[str, Any]:
    try:
        data = json.loads(read_text(path, MANIFEST_LIMIT))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(data, dict):
        raise InputError(f"{path} must hold a JSON object.")
    return data


def _chosen(home: Path, name: str | None) -> str:
    folders = sorted((home / "profiles").iterdir()) if (home / "profiles").is_dir() else []
    names = [folder.name for folder in folders if folder.is_dir() and folder.name != "node_modules"]
    if not names:
        raise InputError(f"{home} has no profile, so it is not a dsh home, or dsh has never been started with it.")
    name = name or (names[0] if len(names) == 1 else DEFAULT_PROFILE)
    if name not in names:
        raise InputError(f"{home} has no profile {name}; choose one of {', '.join(names)} with --profile.")
    return name


def _require_installed(profile: Profile) -> None:
    def half_installed(what: str) -> InputError:
        repair = f"dsh plugin --profile {profile.name}"
        return InputError(
            f"The profile {profile.name} is half-installed: {what}."
            f" Run `{repair} install`, or `{repair} remove` with the plugin's name, and try again."
        )

    if not isinstance(profile.manifest.table("dsh", "profile").get("bundles"), list):
        raise InputError(f"{profile.folder / 'package.json'} has no list dsh.profile.bundles, as dsh writes one.")
    modules, optional = profile.folder / "node_modules", profile.manifest.table("optionalDependencies")
    wanted = [*profile.dependencies, *(name for name in profile.bundles if not name.startswith(HOST_SCOPE))]
    for name in (name for name in dict.fromkeys(wanted) if name not in optional):
        if not re.fullmatch(PACKAGE_NAME, name):
            raise InputError(f"{profile.folder / 'package.json'} names {name!r}, which is no package's name.")
        folder = modules / name
        if not (folder / "package.json").exists():
            gone = native.is_link(folder) and not folder.exists()
            raise half_installed(
                f"{name} is {'linked to a folder that is gone' if gone else 'not in its node_modules'}"
            )
        needed = (
            {} if native.is_link(folder) else Manifest(read_json(folder / "package.json"), False).table("dependencies")
        )
        for other, spec in needed.items():
            places = (folder / "node_modules" / other, modules / other)
            if not (any(map(os.path.lexists, places)) or str(spec).startswith("link:")):
                raise half_installed(f"{name} needs {other}, which is not in its node_modules")


def source_of(spec: str) -> str:
    if spec.startswith(("link:", "workspace:")):
        return "link"
    if spec.startswith("file:") or re.search(r"\.(tgz|tar\.gz)($|\?)", spec):
        return "tarball"
    return "registry" if re.fullmatch(r"[\w\s.<>=^~*|+-]*", spec) else "alias" if spec.startswith("npm:") else "git"


def present_host(home: Path) -> str | None:
    """Find the user's present dsh. Older hosts leave a link in the home, or, as a wheel, a stub with a version."""
    trace = home / "profiles" / "node_modules" / HOST_PACKAGE
    with suppress(InputError, LookupError, TypeError):
        manifest = read_json(trace / "package.json")
        if native.is_link(trace):
            return f"path:{trace.resolve() / manifest['bin']['dsh']}"
        if version := exact_version(str(manifest["version"])):
            return f"wheel:{version}"
    return (program := shutil.which("dsh")) and f"path:{program}"
