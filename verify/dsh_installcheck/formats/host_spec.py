"""The ways to name a host. Standard library only: `nox.py` uses it before anything is installed."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.versions import exact_version

PYTHON_PRERELEASE = re.compile(r"(\d+\.\d+\.\d+)(a|b|rc)(\d+)")
RANGE = re.compile(r"[<>=^~*\d][\w\s.<>=^~*|+-]*", re.ASCII)
CHANNELS = {"a": "alpha", "b": "beta", "rc": "rc"}
# A tag or range with this suffix may select no release. dsh sets `next` only while a prerelease is ahead.
OPTIONAL = "?"


@dataclass(frozen=True)
class HostSpec:
    source: str
    # version, file, tag or range
    form: str
    value: str


def spell_host(source: str, value: str) -> str:
    return value if source == "npm" else f"{source}:{value}"


def with_host_file(text: str, change: Callable[[str], str]) -> str:
    """Apply `change` to the file of a `path:` host spec. Any other spec stays as it is."""
    return f"path:{change(text[5:])}" if text.startswith("path:") else text


def parse_host(text: str) -> HostSpec:
    text = text.strip().removesuffix(OPTIONAL)
    source, colon, rest = text.partition(":")
    if colon and source == "path" and rest:
        return HostSpec("path", "file", rest)
    if colon and source == "wheel":
        if version := from_python(rest.strip()):
            return HostSpec("wheel", "version", version)
        if _is_partial(rest.strip()) or not RANGE.fullmatch(rest.strip()):
            raise InputError(
                f"{text!r} needs a full version or a range, such as wheel:0.2.1-rc.2 or 'wheel:>=0.1.5-0'."
            )
        return HostSpec(
            "wheel", "range", PYTHON_PRERELEASE.sub(lambda found: from_python(found[0]) or "", rest.strip())
        )
    if colon and source == "npm":
        text = rest.strip()
    if version := exact_version(text):
        return HostSpec("npm", "version", version)
    if _is_partial(text):
        raise InputError(f"{text!r} is not a full version; write one like 0.1.7-rc.2, or a range like '>=0.1.5-rc.1'.")
    if re.fullmatch(r"[A-Za-z][\w.-]*", text, re.ASCII):
        return HostSpec("npm", "tag", text)
    if RANGE.fullmatch(text):
        return HostSpec("npm", "range", text)
    raise InputError(f"{text!r} is not a host; give a version, a dist-tag, a range, wheel:VERSION or path:FILE.")


def from_python(text: str) -> str | None:
    """Convert a version in Python's or npm's spelling to npm's spelling."""
    python = PYTHON_PRERELEASE.fullmatch(text)
    return f"{python[1]}-{CHANNELS[python[2]]}.{python[3]}" if python else exact_version(text)


def _is_partial(text: str) -> bool:
    return bool(re.fullmatch(r"[vV]?\d[\w.-]*", text)) and not re.fullmatch(r"[\d.]+\.[xX]", text)
