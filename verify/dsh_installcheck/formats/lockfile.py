"""The packages in a pnpm lock file."""

import functools
import re

from dsh_installcheck.formats.versions import HOST_PACKAGE, in_family, npm_order

# pnpm writes a package's resolution on the line after its key, which follows a blank line.
# A YAML parser would take most of an audit's time.
PACKAGE = re.compile(r"\n\n  '?(@?[^@\s']+)@([^\s']+)'?:\n    resolution: (.*)")


@functools.lru_cache(maxsize=16)
def locked_versions(lock: str) -> dict[str, list[str]]:
    versions: dict[str, list[str]] = {}
    for name, version, _ in PACKAGE.findall(lock):
        versions.setdefault(name, []).append(version)
    return {name: sorted(found, key=npm_order) for name, found in versions.items()}


def without_integrity(lock: str) -> list[str]:
    return [f"{name}@{version}" for name, version, resolution in PACKAGE.findall(lock) if "integrity" not in resolution]


@functools.lru_cache(maxsize=16)
def strays(lock: str, version: str) -> list[str]:
    """List the locked packages of the dsh family that are not at `version`."""
    locked = {HOST_PACKAGE: ["none"], **locked_versions(lock)}
    return [
        f"{name}@{other}" for name, found in locked.items() if in_family(name) for other in found if other != version
    ]


def moved_packages(old_lock: str, new_lock: str) -> list[str]:
    """List `name old -> new` for each package that differs, with the @deepseek-ai/cordis packages first."""
    old, new = locked_versions(old_lock), locked_versions(new_lock)
    names = sorted(old.keys() | new.keys(), key=lambda name: (not name.startswith("@deepseek-ai/cordis"), name))
    return [
        f"{name} {', '.join(old.get(name, ['absent']))} -> {', '.join(new.get(name, ['absent']))}"
        for name in names
        if old.get(name) != new.get(name)
    ]


@functools.lru_cache(maxsize=16)
def direct_version(lock: str, name: str) -> str | None:
    """The version of one of the project's own dependencies."""
    match = re.search(rf"\n      '?{re.escape(name)}'?:\n        specifier: .*\n        version: ([^\s(]+)", lock)
    return match[1] if match else None
