"""What this machine is called, by records and by npm."""

import platform
import sys

_MACHINE = platform.machine().lower()
PLATFORM = f"{sys.platform}-{_MACHINE}"


def npm_platform(arm: str = "arm64", windows: str = "win32") -> str:
    """Return this platform's suffix in the name of a native npm package. Makers spell ARM and Windows differently."""
    architecture = {"x86_64": "x64", "amd64": "x64", "aarch64": arm, "arm64": arm}.get(_MACHINE, _MACHINE)
    musl = sys.platform == "linux" and platform.libc_ver()[0] != "glibc"
    return f"{sys.platform.replace('win32', windows)}-{architecture}{'-musl' if musl else ''}"
