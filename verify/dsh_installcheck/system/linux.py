"""Everything that works on Linux alone: adopting orphans, and the bubblewrap sandbox."""

import functools
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from dsh_installcheck.errors import UnavailableError

PR_SET_CHILD_SUBREAPER = 36
SANDBOX_PROGRAM = "bwrap"
SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
# /etc is listed piece by piece, since it also holds npmrc, pip.conf and private keys.
SYSTEM_SETTINGS = (
    *("alternatives", "ca-certificates", "chromium", "chromium.d", "fonts", "group", "hosts", "ld.so.cache"),
    *("localtime", "nsswitch.conf", "os-release", "passwd", "pki/ca-trust", "pki/tls/certs", "resolv.conf"),
    *("ssl/certs", "ssl/openssl.cnf"),
)


@functools.cache
def adopt_orphans() -> bool:
    """Become the parent of every orphaned descendant, even one that left its session and cleared its environment."""
    if platform.system() == "Linux":
        import ctypes

        return not ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    return False


def sandbox(*, readable: Iterable[Path], writable: Iterable[Path], network: bool) -> list[str]:
    """The arguments to put before a command so that it sees only the system and the given paths."""
    return _arguments(require_sandbox(), readable, writable, network)


@functools.cache
def require_sandbox() -> str:
    program = shutil.which(SANDBOX_PROGRAM) if sys.platform == "linux" else None
    if program is None:
        raise UnavailableError("isolation.unavailable", "--isolate needs Linux and bubblewrap (bwrap) on PATH.")
    trial = subprocess.run(
        [*_arguments(program, [], [], network=False), "true"], capture_output=True, timeout=60, check=False
    )
    if trial.returncode:
        reason = trial.stderr.decode(errors="replace").strip()
        raise UnavailableError("isolation.unavailable", f"bubblewrap cannot make a sandbox here: {reason}")
    return program


def _arguments(program: str, readable: Iterable[Path], writable: Iterable[Path], network: bool) -> list[str]:
    # No --die-with-parent: it would end leaked processes before they are seen. The caller ends the whole process tree.
    argv = [program, "--unshare-all", "--cap-drop", "ALL", *(["--share-net"] if network else [])]
    argv += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", tempfile.gettempdir()]
    for path in (*SYSTEM_FOLDERS, *(f"/etc/{name}" for name in SYSTEM_SETTINGS)):
        argv += ["--ro-bind-try", path, path]
    # bubblewrap cannot mount onto a link, and a link inside a visible folder needs no mount.
    shown = {*map(Path, SYSTEM_FOLDERS), *readable}
    readable = [path for path in shown - set(map(Path, SYSTEM_FOLDERS)) if shown.isdisjoint(path.parents)]
    mounts = {os.fspath(path): "--ro-bind-try" for path in readable} | {os.fspath(path): "--bind" for path in writable}
    for path in sorted(mounts):
        argv += [mounts[path], path, path]
    return [*argv, "--"]
