"""dsh's packages and versions. Standard library only: `nox.py` uses it before anything is installed."""

import re

HOST_PACKAGE = "@deepseek-ai/dsh"
WEB_LAYER = "@deepseek-ai/dsh-web-app"
HOST_SCOPE = "@deepseek-ai/"
EXACT = re.compile(r"(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(?:-([0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*))?", re.ASCII)


def in_family(package: str) -> bool:
    """Whether a package is one of dsh's own, which are all released together under one version."""
    return package == HOST_PACKAGE or package.startswith(f"{HOST_PACKAGE}-")


def exact_version(text: str) -> str | None:
    version = text.strip().removeprefix("=").removeprefix("v").removeprefix("V")
    return version if EXACT.fullmatch(version) else None


def npm_order(version: str) -> tuple[object, ...]:
    """A sort key by semver precedence. Anything that is no version sorts first."""
    match = EXACT.fullmatch(version.partition("+")[0])
    if not match:
        return (-1, version)
    prerelease = [(0, int(part), "") if part.isdigit() else (1, 0, part) for part in (match[4] or "").split(".")]
    return (int(match[1]), int(match[2]), int(match[3]), not match[4], prerelease)
