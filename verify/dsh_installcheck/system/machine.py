"""What this machine is called, by records and by npm."""

import platform
import sys

_MACHINE = platform.machine().lower()
PLATFORM = f"{sys.platform}-{_MACHINE}"


def npm_platform(arm: str = "arm64", windows: str = "win32") -> str:
    """The end of the name of a package's native build. Makers differ in two of the words."""
    architecture = {"x86_64": "x64", "amd64": "x64", "aarch64": arm, "arm64": arm}.get(_MACHINE, _MACHINE)
    musl = sys.platform == "linux" and platform.libc_ver()[0] != "glibc"
    return f"{sys.platform.replace('win32', windows)}-{architecture}{'-musl' if musl else ''}"
