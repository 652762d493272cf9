"""dsh versions, and the ways to name a host. Standard library only: `nox.py` uses it before anything is installed."""

import re
from dataclasses import dataclass

from dsh_installcheck.errors import InputError

HOST_PACKAGE = "@deepseek-ai/dsh"
HOST_SCOPE = "@deepseek-ai/"
EXACT = re.compile(r"(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(?:-([0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*))?", re.ASCII)
PYTHON_PRERELEASE = re.compile(r"(\d+\.\d+\.\d+)(a|b|rc)(\d+)")
CHANNELS = {"a": "alpha", "b": "beta", "rc": "rc"}


@dataclass(frozen=True)
class HostSpec:
    kind: str  # npm, wheel, path, tag or range
    value: str


def in_family(package: str) -> bool:
    """dsh's packages are released together, under one version."""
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


def parse_host(text: str) -> HostSpec:
    text = text.strip()
    source, colon, rest = text.partition(":")
    if colon and source == "path" and rest:
        return HostSpec("path", rest)
    if colon and source == "wheel":
        python = PYTHON_PRERELEASE.fullmatch(rest.strip())
        version = f"{python[1]}-{CHANNELS[python[2]]}.{python[3]}" if python else exact_version(rest)
        if version is None:
            raise InputError(f"{text!r} needs a full version, such as wheel:0.2.1-rc.2.")
        return HostSpec("wheel", version)
    if colon and source == "npm":
        text = rest.strip()
    if version := exact_version(text):
        return HostSpec("npm", version)
    if re.fullmatch(r"[vV]?\d[\w.-]*", text) and not re.fullmatch(r"[\d.]+\.[xX]", text):
        raise InputError(f"{text!r} is not a full version; write one like 0.1.7-rc.2, or a range like '>=0.1.5-rc.1'.")
    if re.fullmatch(r"[A-Za-z][\w.-]*", text, re.ASCII):
        return HostSpec("tag", text)
    if re.fullmatch(r"[<>=^~*\d][\w\s.<>=^~*|+-]*", text, re.ASCII):
        return HostSpec("range", text)
    raise InputError(f"{text!r} is not a host; give a version, a dist-tag, a range, wheel:VERSION or path:FILE.")
