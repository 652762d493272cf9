"""Find the dsh that the user has now: installed, run through npx, or inside a desktop app."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.versions import HOST_PACKAGE, exact_version
from dsh_installcheck.rehearsal.home import DEEPSEEK_APP, Profile, read_json
from dsh_installcheck.system.native import native
from dsh_installcheck.system.places import home_folder

# DeepSeek's app copies this file into the home. The app and its dsh always have the same version.
APP_RUNTIME = "dsh-runtimes/dsh-primary-runtime/runtime.json"
NPX_FOLDER = "_npx"
UNREADABLE = (InputError, OSError, LookupError, TypeError)
# When a dsh was installed, and how it is named as a host.
Found = tuple[int, str]


def present_host(profile: Profile) -> str | None:
    """Find the dsh that uses a profile. An upgrade leaves the traces of the old one, so the newest sign counts."""
    if profile.app == DEEPSEEK_APP:
        found = [*_of_deepseeks_app(profile.home)]
    else:
        found = [*_linked_from(profile.home), *(() if profile.app else (*_on_path(), *_of_npx()))]
    return max(found)[1] if found else None


def uses_npx() -> bool:
    return not shutil.which("dsh") and any(_of_npx())


def _of_deepseeks_app(home: Path) -> Iterator[Found]:
    with suppress(*UNREADABLE):
        if version := exact_version(str(read_json(home / APP_RUNTIME)["desktopVersion"])):
            yield 0, version


def _linked_from(home: Path) -> Iterator[Found]:
    """Older hosts leave a link to themselves in the home. As a wheel, they leave a stub with their version."""
    trace = home / "profiles" / "node_modules" / HOST_PACKAGE
    with suppress(*UNREADABLE):
        if native.is_link(trace):
            yield native.changed_at(trace.lstat()), _as_host(trace.resolve())
        elif version := exact_version(str(read_json(trace / "package.json")["version"])):
            yield native.changed_at(trace.stat()), f"wheel:{version}"


def _on_path() -> Iterator[Found]:
    if program := shutil.which("dsh"):
        yield native.changed_at(Path(program).stat()), f"path:{program}"


def _of_npx() -> Iterator[Found]:
    chosen = os.environ.get("npm_config_cache") or os.environ.get("NPM_CONFIG_CACHE")  # noqa: SIM112
    cache = Path(chosen) if chosen else native.npm_cache(home_folder() or Path(os.devnull))
    for package in cache.glob(f"{NPX_FOLDER}/*/node_modules/{HOST_PACKAGE}"):
        with suppress(*UNREADABLE):
            yield native.changed_at(package.stat()), _as_host(package)


def _as_host(package: Path) -> str:
    program = package / read_json(package / "package.json")["bin"]["dsh"]
    program.stat()
    return f"path:{program}"
