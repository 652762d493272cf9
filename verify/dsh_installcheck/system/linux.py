"""Everything that works on Linux alone: adopting orphans, and the bubblewrap sandbox."""

import functools
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from dsh_installcheck.system.limits import Limits

PR_SET_CHILD_SUBREAPER = 36
SANDBOX_PROGRAM = "bwrap"
HAS_SANDBOXES = sys.platform == "linux"
SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
# /etc is listed piece by piece, since it also holds npmrc, pip.conf and private keys.
SYSTEM_SETTINGS = (
    *("alternatives", "ca-certificates", "chromium", "chromium.d", "fonts", "group", "hosts", "ld.so.cache"),
    *("localtime", "nsswitch.conf", "os-release", "passwd", "pki/ca-trust", "pki/tls/certs", "resolv.conf"),
    *("ssl/certs", "ssl/openssl.cnf", "hostname", "mime.types", "protocols", "services", "shells", "timezone"),
)
# Where a Node under /usr keeps its global npm settings. They are hidden, since they can hold a token.
GLOBAL_NPM_SETTINGS = ("/usr/etc/npmrc", "/usr/local/etc/npmrc")
EMPTY = Path(__file__).resolve().with_name("empty.txt")
SHARE_NETWORK = "--share-net"
SOCKET_TABLES = ("tcp", "tcp6", "udp", "udp6")
# The kernel's counters for two failures: no route to an outside address, and nothing listening on loopback.
REFUSALS = ("Ip:OutNoRoutes", "Ip6OutNoRoutes", "Tcp:AttemptFails", "Udp:NoPorts", "Udp6NoPorts")


@functools.cache
def adopt_orphans() -> bool:
    """Become the parent of every orphaned descendant, even one that left its session and cleared its environment."""
    if platform.system() == "Linux":
        import ctypes

        return not ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    return False


def end_first_if_memory_runs_out(pid: int) -> None:
    """Make the kernel choose this process, and those that it starts, before this tool or the user's programs."""
    if HAS_SANDBOXES:
        with suppress(OSError):
            Path(f"/proc/{pid}/oom_score_adj").write_text("1000", "ascii")


@dataclass(frozen=True)
class Overlay:
    """Shows the folder `original` at `place`. What a command changes there is written under `changes` instead."""

    original: Path
    place: Path
    changes: Path

    def prepare(self) -> list[str]:
        """Make the folders that the kernel needs, and return bubblewrap's arguments."""
        self.changes.mkdir(parents=True, exist_ok=True)
        # A mount outlasts its sandbox for a moment, and the kernel lets no two share these folders.
        upper, work = (tempfile.mkdtemp(dir=self.changes) for _ in range(2))
        return ["--overlay-src", os.fspath(self.original), "--overlay", upper, work, os.fspath(self.place)]


@dataclass(frozen=True)
class Sandbox:
    """A bubblewrap program that works on this machine."""

    program: str

    def can_mount(self, overlays: Iterable[Overlay]) -> bool:
        """Overlays need bubblewrap 0.11, Linux 5.11, and file systems that suit them."""
        return not _failure(self.arguments(overlays=overlays))

    def arguments(
        self,
        *,
        readable: Iterable[Path] = (),
        writable: Iterable[Path] = (),
        hidden: Iterable[Path] = (),
        overlays: Iterable[Overlay] = (),
        network: bool = False,
    ) -> list[str]:
        """What to put before a command so that it sees only the system and these paths. Hidden ones read as empty."""
        # No --die-with-parent: it would end leaked processes before they are seen. The caller ends the whole tree.
        argv = [self.program, "--unshare-all", "--cap-drop", "ALL", *([SHARE_NETWORK] if network else [])]
        # A tmpfs takes half the machine's memory by default, and so do the two that bubblewrap makes for / and /dev.
        tmpfs = ["--size", str(Limits.chosen().memory), "--tmpfs"] if _takes_sizes(self) else ["--tmpfs"]
        argv += [*tmpfs, "/", "--dev", "/dev", "--proc", "/proc"]
        for folder in _writable_in_memory():
            argv += [*tmpfs, folder]
        argv += ["--remount-ro", "/dev"]
        for path in (*SYSTEM_FOLDERS, *(f"/etc/{name}" for name in SYSTEM_SETTINGS)):
            argv += ["--ro-bind-try", path, path]
        mounts = dict.fromkeys(readable, "--ro-bind-try") | dict.fromkeys(writable, "--bind")
        shown = dict.fromkeys(map(Path, SYSTEM_FOLDERS), "--ro-bind-try") | mounts
        for place in sorted(mounts):
            # bubblewrap cannot mount onto a link, and a link inside a folder that is shown alike needs no mount.
            if next((shown[parent] for parent in place.parents if parent in shown), None) != mounts[place]:
                argv += [mounts[place], os.fspath(place), os.fspath(place)]
        for overlay in overlays:
            argv += overlay.prepare()
        for place in (*hidden, *map(Path, GLOBAL_NPM_SETTINGS)):
            if place.exists() and not place.is_symlink():
                argv += [*tmpfs, str(place)] if place.is_dir() else ["--ro-bind", str(EMPTY), str(place)]
        return [*argv, "--"]


@functools.cache
def why_unusable(sandbox: Sandbox) -> str:
    """What bubblewrap says if it cannot make a sandbox here, as where user namespaces are not allowed."""
    return _failure(sandbox.arguments())


@functools.cache
def _takes_sizes(sandbox: Sandbox) -> bool:
    """Ubuntu 22.04's bubblewrap lacks the option, and one that is setuid refuses it."""
    return not _failure([sandbox.program, "--unshare-all", "--ro-bind", "/", "/", "--size", "4096", "--tmpfs", "/tmp"])


def _failure(arguments: list[str]) -> str:
    trial = subprocess.run([*arguments, "/bin/sh", "-c", ":"], capture_output=True, timeout=60, check=False)
    reason = trial.stderr.decode(errors="replace").strip() or f"it exits {trial.returncode}"
    return reason if trial.returncode else ""


def _writable_in_memory() -> list[str]:
    return sorted({"/dev/shm", "/tmp", "/var/tmp", tempfile.gettempdir()})


def bytes_in_tmpfs(pids: Iterable[int]) -> int:
    """Measure the files that a sandbox holds in memory, through one of its processes. No resident set has them."""
    for pid in pids:
        root = Path(f"/proc/{pid}/root")
        with suppress(OSError):
            # bubblewrap's first process stays outside.
            if root.samefile("/"):
                continue
            folders = (root, *(root / folder[1:] for folder in _writable_in_memory()))
            # A folder of the machine, such as a suite's, can be mounted over one of these.
            machines = {Path(folder).stat().st_dev for folder in _writable_in_memory() if Path(folder).exists()}
            own = {device: folder for folder in folders if (device := folder.stat().st_dev) not in machines}
            return sum(shutil.disk_usage(folder).used for folder in own.values())
    return 0


def listening_ports(pid: int) -> set[int]:
    """Read a process's listening ports from /proc. psutil cannot see into a sandbox's own network."""
    folder = Path("/proc", str(pid))
    own = {str(descriptor.readlink()) for descriptor in (folder / "fd").iterdir()}
    tables = (table.read_text("ascii") for table in (folder / "net").iterdir() if table.name in SOCKET_TABLES)
    sockets = [line.split() for table in tables for line in table.splitlines()[1:]]
    # The columns are the local address, the peer's address and, as the tenth, the socket's inode.
    return {int(row[1][-4:], 16) for row in sockets if row[2].endswith(":0000") and f"socket:[{row[9]}]" in own}


class RefusedConnections:
    """Counts what a sandbox without a network could not send, whichever of its processes tried."""

    def __init__(self, sandbox_id: int) -> None:
        """Open the kernel's counters now, since an open file stays readable after the sandbox has gone."""
        import psutil

        self._files: list[IO[str]] = []
        with suppress(psutil.Error, OSError):
            outer, deadline = psutil.Process(sandbox_id), time.monotonic() + 5
            while not (inner := outer.children()):
                if outer.status() == psutil.STATUS_ZOMBIE or time.monotonic() > deadline:
                    return
                time.sleep(0.002)
            for name in ("snmp", "snmp6"):
                self._files.append(Path(f"/proc/{inner[0].pid}/net/{name}").open(encoding="ascii"))  # noqa: SIM115

    def finish(self) -> int:
        counters: dict[str, str] = {}
        for file in self._files:
            with suppress(OSError), file:
                lines = [line.split() for line in file]
                # One file has a name and a value on each line. The other has a line of names, then one of values.
                counters |= {line[0]: line[1] for line in lines}
                for names, values in zip(lines[::2], lines[1::2], strict=False):
                    counters |= {names[0] + name: value for name, value in zip(names, values, strict=False)}
        return sum(int(counters.get(name, 0)) for name in REFUSALS)
