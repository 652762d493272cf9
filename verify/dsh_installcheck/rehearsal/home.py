"""Find the user's homes as dsh and its desktop apps do, and read their profiles. Nothing here writes."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from dsh_installcheck.errors import InputError
from dsh_installcheck.formats import user_patch
from dsh_installcheck.formats.manifest import MANIFEST_LIMIT, PACKAGE_NAME, Manifest
from dsh_installcheck.formats.user_patch import UserPatch, read_user_patch
from dsh_installcheck.formats.userfiles import read_text
from dsh_installcheck.formats.versions import HOST_SCOPE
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
PNPM_SETTINGS, EXEMPTIONS = "pnpm-workspace.yaml", "compatibility.json"
# DeepSeek's app has a profile of this name in the usual home. dataelement's has a home of its own, in that folder.
DEEPSEEK_APP, DEEPSEEK_PROFILE = "DeepSeek Harness Desktop", "desktop"
DATAELEMENT_APP, DATAELEMENT_FOLDER = "DSH Desktop", "dsh-desktop"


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
    def app(self) -> str:
        """The name of the desktop app that owns the profile, if one does."""
        if self.name == DEEPSEEK_PROFILE:
            return DEEPSEEK_APP
        return DATAELEMENT_APP if self.home.parts[-2:] == (DATAELEMENT_FOLDER, "harness") else ""

    @property
    def locked_commits(self) -> set[str]:
        """The commits of the plugins that were installed from git."""
        with suppress(InputError):
            return set(re.findall(r"\b[0-9a-f]{40}\b", read_text(self.folder / "pnpm-lock.yaml")))
        return set()

    @property
    def approved_builds(self) -> list[str]:
        with suppress(YamlSyntaxError, AttributeError, TypeError):
            table = parse_yaml(self.settings.get(PNPM_SETTINGS, ""), PNPM_SETTINGS)
            allowed = [name for name, yes in (table.get("allowBuilds") or {}).items() if yes is True]
            names = (*allowed, *(table.get("onlyBuiltDependencies") or ()))
            return list(dict.fromkeys(found[0] for name in names if (found := re.match(PACKAGE_NAME, str(name)))))
        return []


def active_home() -> Path | None:
    if (chosen := os.environ.get("DSH_HOME", "")).strip():
        return Path(os.path.expanduser(chosen)).absolute()  # noqa: PTH111 - never raises
    return (folder := home_folder()) and folder / ".dsh"


def read_profiles(given: str | None, names: Sequence[str] = (), *, adding: bool = False) -> list[Profile]:
    """Read the named profiles, or else all that have plugins. The usual one comes first.

    It is read even without plugins if no profile has any, or if the user is `adding` one.
    """
    try:
        folders = [folder for home in _homes(given) for folder in _profile_folders(home)]
        if unknown := next((name for name in names if all(folder.name != name for folder in folders)), None):
            there = ", ".join(dict.fromkeys(folder.name for folder in folders))
            raise InputError(f"{folders[0].parents[1]} has no profile {unknown}; choose one of {there} with --profile.")
        if names:
            return [_read(folder) for name in dict.fromkeys(names) for folder in folders if folder.name == name]
        used = [folder for folder in folders if _has_plugins(folder)]
        return [_read(folder) for folder in dict.fromkeys([*folders[: adding or not used], *used])]
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None


def _homes(given: str | None) -> list[Path]:
    home = Path(os.path.expanduser(given)).absolute() if given else active_home()  # noqa: PTH111 - never raises
    # Electron keeps an app's data in the same place as its settings.
    of_app = platformdirs.user_config_path(DATAELEMENT_FOLDER, appauthor=False, roaming=True) / "harness"
    places = [home] if given or os.environ.get("DSH_HOME", "").strip() else [home, of_app]
    if not (homes := [place for place in places if place and place.is_dir()]):
        raise InputError(f"There is no dsh home at {home or '~/.dsh'}. If yours is elsewhere, name that folder.")
    if not any(map(_profile_folders, homes)):
        raise InputError(f"{homes[0]} has no profile, so it is not a dsh home, or dsh has never been started with it.")
    return homes


def _profile_folders(home: Path) -> list[Path]:
    children = (home / "profiles").iterdir() if (home / "profiles").is_dir() else ()
    folders = (folder for folder in children if folder.is_dir() and folder.name != "node_modules")
    return sorted(folders, key=lambda folder: (folder.name != DEFAULT_PROFILE, folder.name))


def _has_plugins(folder: Path) -> bool:
    """Whether the user has added a package or a row to a profile."""
    if not (folder / "package.json").exists():
        return False
    profile = _unchecked(folder)
    own = profile.patches.get(f"profiles/{folder.name}/{user_patch.FILE}")
    inserts = any(entry.patch.inserted for entry in own.entries) if own else False
    return inserts or bool(profile.dependencies) or not {BASE_BUNDLE, *APP_BUNDLES}.issuperset(profile.bundles)


def _read(folder: Path) -> Profile:
    _require_installed(profile := _unchecked(folder))
    return profile


def _unchecked(folder: Path) -> Profile:
    home, files = folder.parents[1], (f"profiles/{folder.name}/{user_patch.FILE}", user_patch.FILE)
    return Profile(
        home,
        folder.name,
        Manifest(read_json(folder / "package.json"), has_bom=False),
        {label: read_user_patch(home / label, label) for label in files if os.path.lexists(home / label)},
        {file: read_text(folder / file) for file in (PNPM_SETTINGS, EXEMPTIONS) if os.path.lexists(folder / file)},
    )


def read_json(path: Path) -> dict[str, Any]:
    try:
        data = json.loads(read_text(path, MANIFEST_LIMIT))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(data, dict):
        raise InputError(f"{path} must hold a JSON object.")
    return data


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
