"""The implementation of `native` for Windows. `posix.py` says what each name is for."""

import hashlib
import os
import re
import stat
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dsh_installcheck.system import win32

if TYPE_CHECKING:
    import psutil

assert sys.platform == "win32"

HAS_TERMINALS = False
PROGRAM_SUFFIX = ".exe"
NODE_IN_PREFIX, PYTHON_IN_ENVIRONMENT = "node.exe", "Scripts/python.exe"
SYSTEM_VARIABLES: tuple[str, ...] = (
    *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "OS", "PROGRAMDATA", "PROGRAMFILES"),
    *("PROGRAMFILES(X86)", "PROCESSOR_ARCHITECTURE", "PROCESSOR_ARCHITEW6432", "NUMBER_OF_PROCESSORS"),
)
CREATE_SUSPENDED = 0x4
EXTENDED = "\\\\?\\"
# What the shims of npm, pnpm and yarn start, from their own folder.
SHIM_TARGET = re.compile(r'"%(?:~dp0|dp0%)\\?([^"%]+\.(?:[cm]?js|exe))"\s+%\*')
PLAIN_WORD = re.compile(r"[\w./\\:~=+-][\w./\\:~=+@-]*")
REPLACE_PAUSES = (0.01, 0.05, 0.2, 1.0)


class Hold:
    """Marks a folder as in use with two named events. A lock file inside it would block its renaming or removal."""

    _handle: int | None = None

    def __init__(self, folder: Path, *, exclusive: bool = False) -> None:
        self._status = folder.stat()
        key = hashlib.sha256(os.fsencode(os.path.normcase(any_length(folder.resolve())))).hexdigest()
        sole, shared = (f"Global\\dsh-installcheck-{key}-{kind}" for kind in ("sole", "shared"))
        # A hold creates its own event before it looks for the other one, so two that race cannot both win.
        self._handle, existed = win32.create_event(sole if exclusive else shared)
        if (exclusive and existed) or win32.event_exists(shared if exclusive else sole):
            self.release()
            raise BlockingIOError(f"{folder} is in use")

    def is_on(self, folder: Path) -> bool:
        return os.path.samestat(self._status, folder.stat())

    def release(self) -> None:
        if self._handle is not None:
            win32.close(self._handle)
            self._handle = None

    __del__ = release


class Descendants:
    """Tracks a command's processes in a job object, which none can leave. They all end if this tool is killed."""

    def __init__(self, _own_folder: Path | None) -> None:
        self._job: int | None = None

    def options(self, env: Mapping[str, str]) -> dict[str, Any]:
        flags = CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        return {"env": dict(env), "creationflags": flags}

    def start(self, spawn: Callable[[], int]) -> int:
        import psutil

        self._job = win32.create_job()
        process = psutil.Process(spawn())
        try:
            # Assign the process before its first instruction, so that it starts nothing outside the job.
            win32.assign(self._job, process.pid)
        except OSError:
            process.kill()
            raise
        process.resume()
        return process.pid

    def watch(self, pid: int) -> None:
        """Do nothing, since the job object already ends every process if this tool is killed."""

    def strays(self, _born: float) -> "list[psutil.Process]":
        import psutil

        found = []
        for pid in win32.members(self._job) if self._job else ():
            with suppress(psutil.Error):
                found.append(psutil.Process(pid))
        return found

    def close(self) -> None:
        if self._job:
            win32.close(self._job)
            self._job = None


def runnable(argv: Sequence[str], env: Mapping[str, str]) -> list[str]:
    """Find the program on the child's PATH, and replace a .cmd shim with the program that it starts.

    Windows itself finds neither a .cmd file nor anything on that PATH, and cmd.exe would interpret & in an argument.
    """
    path = env.get("PATH", "")
    # `which` would look in the working folder first, which may be a stranger's.
    places = (
        [Path(argv[0])]
        if Path(argv[0]).name != argv[0]
        else [Path(one, argv[0]) for one in path.split(os.pathsep) if one]
    )
    ends = ("",) if Path(argv[0]).suffix.lower() in (".exe", ".cmd", ".bat") else (".exe", ".cmd", ".bat")
    program = next((file for place in places for end in ends if (file := Path(f"{place}{end}")).is_file()), None)
    if program is None or program.suffix.lower() == ".exe":
        return [os.fspath(program or argv[0]), *argv[1:]]
    of_node = program.parent / "node_modules" / "npm" / "bin" / f"{program.stem.lower()}-cli.js"
    named = SHIM_TARGET.findall(program.read_text("utf-8", errors="replace"))
    target = of_node if of_node.is_file() else program.parent / named[-1] if named else None
    if target is None:
        return [os.fspath(program), *argv[1:]]
    node = runnable(["node"], {"PATH": f"{program.parent}{os.pathsep}{path}"})
    return [*([] if target.suffix == ".exe" else node), os.path.normpath(target), *argv[1:]]


def browser_places() -> list[str]:
    roots = filter(None, map(os.environ.get, ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")))
    programs = ("Google/Chrome/Application/chrome.exe", "Microsoft/Edge/Application/msedge.exe")
    return [os.fspath(Path(root, program)) for root in roots for program in programs]


def home_variables(home: Path) -> dict[str, str]:
    places = {"APPDATA": home / "AppData" / "Roaming", "LOCALAPPDATA": home / "AppData" / "Local"}
    drive, rest = os.path.splitdrive(home)
    return {"HOMEDRIVE": drive, "HOMEPATH": rest} | {name: os.fspath(path) for name, path in places.items()}


def settings_folder(home: Path) -> Path:
    return Path(local, "pnpm", "config") if (local := os.environ.get("LOCALAPPDATA")) else home / ".config" / "pnpm"


def npm_cache(home: Path) -> Path:
    return Path(os.environ.get("LOCALAPPDATA") or home, "npm-cache")


def spellings(path: Path) -> set[Path]:
    """Return each form in which programs may print a path. TEMP often holds a short name, such as RUNNER~1."""
    return {path, path.resolve(), Path(win32.short_name(os.fspath(path)))}


def any_length(path: Path) -> Path:
    """Add the extended-length prefix, without which most installations refuse a path of over 260 characters."""
    full = os.path.abspath(path)  # noqa: PTH100 - the prefix turns off the handling of ..
    if full.startswith(EXTENDED):
        return Path(full)
    return Path(f"{EXTENDED}UNC{full[1:]}" if full.startswith("\\\\") else EXTENDED + full)


def is_link(path: os.PathLike[str]) -> bool:
    """Whether a path is a link or a junction. pnpm and dsh make junctions, which Python does not count as links."""
    with suppress(OSError):
        status = path.stat(follow_symlinks=False) if isinstance(path, os.DirEntry) else os.lstat(path)
        return stat.S_ISLNK(status.st_mode) or status.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
    return False


def link_folder(link: Path, target: Path) -> None:
    """Link a folder with a junction, since a symbolic link needs a privilege."""
    import _winapi

    _winapi.CreateJunction(os.path.normpath(link.parent / target), os.fspath(link))


def changed_at(status: os.stat_result) -> int:
    """Return a number that changes when the file does. On Windows, ctime is when the file was made."""
    return status.st_ctime_ns + status.st_mtime_ns


def replace(source: Path, target: Path) -> None:
    """Rename with retries. Windows refuses for as long as a reader or a virus scanner has either path open."""
    for pause in REPLACE_PAUSES:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


def write_launcher(folder: Path, name: str, argv: Sequence[str]) -> Path:
    _write_batch(folder / f"{name}.cmd", [" ".join([*(f'"{_literal(word)}"' for word in argv), "%*"])])
    return folder / f"{name}.cmd"


def link_script(folder: Path, name: str, script: Path) -> None:
    _write_batch(folder / f"{name}.cmd", [f'node "%~dp0\\{script}" %*'])


def write_entrance(folder: Path, cwd: Path, env: Mapping[str, str], hint: str, _sandbox: Sequence[str]) -> None:
    settings = [f'set "{name}={_literal(value)}"' for name, value in env.items()]
    _write_batch(
        folder / "enter.cmd", ["setlocal", *settings, f'cd /d "{_literal(os.fspath(cwd))}"', f"echo {hint}", "cmd %*"]
    )


def entrance_command(folder: Path) -> str:
    return f'cmd /c "{folder / "enter.cmd"}"'


def command_line(argv: Sequence[str], variables: Mapping[str, str]) -> str:
    """Format a command for the user to type into PowerShell."""

    def quoted(text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    settings = "".join(f"$env:{name} = {quoted(value)}; " for name, value in variables.items())
    return settings + " ".join(word if PLAIN_WORD.fullmatch(word) else quoted(word) for word in argv)


def tarball_argument(tarball: Path, profile_folder: Path) -> str:
    """Spell a tarball's path for dsh. Older hosts give it to cmd.exe unquoted, and make a leading dot absolute."""
    if PLAIN_WORD.fullmatch(os.fspath(tarball)):
        return os.fspath(tarball)
    return f"file:x/../{Path(os.path.relpath(tarball, profile_folder)).as_posix()}"


def _literal(text: str) -> str:
    return text.replace("%", "%%")


def _write_batch(path: Path, lines: Sequence[str]) -> None:
    """Write a batch file that switches to UTF-8, since cmd.exe reads it in the console's code page."""
    path.write_bytes("\r\n".join(["@echo off", "chcp 65001 > nul", *lines, ""]).encode())
