"""The implementation of `native` for Linux and macOS."""

import fcntl
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

assert sys.platform != "win32"

from dsh_installcheck.system.descendants import Descendants  # noqa: E402 - for mypy, only what follows the assertion is POSIX

__all__ = ["Descendants"]

HAS_TERMINALS = True
PROGRAM_SUFFIX = ""
# The path of Node inside a conda prefix, and the path of Python inside a virtual environment.
NODE_IN_PREFIX, PYTHON_IN_ENVIRONMENT = "bin/node", "bin/python"
# The user's variables without which programs cannot run at all.
SYSTEM_VARIABLES: tuple[str, ...] = ()
PRIVATE_FOLDERS = (("private", "tmp"), ("private", "var"))


class Hold:
    """Marks a folder as in use until released. Raises BlockingIOError if that clashes with another hold."""

    _descriptor: int | None = None

    def __init__(self, folder: Path, *, exclusive: bool = False) -> None:
        self._descriptor = os.open(folder, os.O_RDONLY)
        fcntl.flock(self._descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)

    def is_on(self, folder: Path) -> bool:
        return self._descriptor is None or os.path.samestat(os.fstat(self._descriptor), folder.stat())

    def release(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    __del__ = release


def runnable(argv: Sequence[str], _env: Mapping[str, str]) -> list[str]:
    return list(argv)


def browser_places() -> list[str]:
    """List where Chrome, Edge and Chromium are installed if they are not on PATH."""
    return [
        f"/Applications/{name}.app/Contents/MacOS/{name}" for name in ("Google Chrome", "Microsoft Edge", "Chromium")
    ]


def home_variables(_home: Path) -> dict[str, str]:
    return {}


def settings_folder(home: Path) -> Path:
    """Return the folder in which pnpm keeps its own settings."""
    return home / ("Library/Preferences" if sys.platform == "darwin" else ".config") / "pnpm"


def npm_cache(home: Path) -> Path:
    return home / ".npm"


def spellings(path: Path) -> set[Path]:
    """Return each form in which programs may print a path. On macOS, /tmp and /var are links into /private."""
    real = path.resolve()
    return {path, real, *([Path("/", *real.parts[2:])] if real.parts[1:3] in PRIVATE_FOLDERS else [])}


def any_length(path: Path) -> Path:
    return path


def is_link(path: os.PathLike[str]) -> bool:
    return path.is_symlink() if isinstance(path, os.DirEntry) else Path(path).is_symlink()


def link_folder(link: Path, target: Path) -> None:
    link.symlink_to(target)


def changed_at(status: os.stat_result) -> int:
    """Return when a file last changed. Unlike mtime, ctime only ever moves forward."""
    return status.st_ctime_ns


def replace(source: Path, target: Path) -> None:
    source.replace(target)


def write_launcher(folder: Path, name: str, argv: Sequence[str]) -> Path:
    (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n', "utf-8")
    (folder / name).chmod(0o755)
    return folder / name


def link_script(folder: Path, name: str, script: Path) -> None:
    """Make a Node script the command `name` in `folder`. The path `script` is relative to that folder."""
    (folder / name).symlink_to(script)
    (folder / name).chmod(0o755)


def write_entrance(folder: Path, cwd: Path, env: Mapping[str, str], hint: str, sandbox: Sequence[str]) -> None:
    shell = shlex.join(["env", "-i", *(f"{name}={value}" for name, value in env.items())])
    enter = f'cd {shlex.quote(os.fspath(cwd))} && exec {shell} TERM="$TERM" {shlex.join([*sandbox, "sh"])} "$@"'
    (folder / "enter.sh").write_text(f"[ $# -gt 0 ] || echo {shlex.quote(hint)}\n{enter}\n", "utf-8")


def entrance_command(folder: Path) -> str:
    return command_line(["sh", os.fspath(folder / "enter.sh")], {})


def command_line(argv: Sequence[str], variables: Mapping[str, str]) -> str:
    """Format a command for the user to type into a shell."""
    return " ".join([*(f"{name}={shlex.quote(value)}" for name, value in variables.items()), shlex.join(argv)])


def tarball_argument(tarball: Path, _profile_folder: Path) -> str:
    return os.fspath(tarball)
