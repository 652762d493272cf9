"""Windows builds of Python and Node from conda-forge, under Debian's Wine. It is an imitation of Windows."""

import asyncio
import os
import shutil
import subprocess
import sys

import tomli
from rattler import Subdir, install, solve

from tests.support.tool import ROOT

FOLDER = ROOT / ".nox" / "wine"
# With a space, as most users' folders have.
PROGRAMS = FOLDER / "Program Files"
PYTHON = "3.11"
LINKER = "x86_64-w64-mingw32-ld"
# pip weighs markers for the platform that it runs on.
WINDOWS_ONLY = ["colorama"]
# Wine 8 lacks the socket options for it, and then fails npm's every connection.
WITHOUT_KEEP_ALIVE = "require('net').Socket.prototype.setKeepAlive = function () { return this }\n"


def environment():
    quiet = {"WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree=;mshtml="}
    return {**os.environ, **quiet, "WINEPREFIX": str(FOLDER / "prefix"), "LC_ALL": "C.UTF-8"}


async def _fetch():
    records = await solve(["conda-forge"], [f"python {PYTHON}.*", "nodejs 22.*", "pip"], platforms=["win-64", "noarch"])
    await install(records, target_prefix=PROGRAMS, platform=Subdir("win-64"), show_progress=False)


def _add_random_numbers():
    """Programs in Rust, as pnpm is, import this one function from a library that Wine 8 lacks."""
    (exports := FOLDER / "random.def").write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    library = FOLDER / "prefix" / "drive_c" / "windows" / "system32" / "bcryptprimitives.dll"
    if not library.exists():
        subprocess.run([LINKER, "--shared", "--entry=0", "-o", library, exports], check=True)


def main():
    if not (shutil.which("wine") and shutil.which(LINKER)):
        sys.exit("First run: apt-get install wine wine64 binutils-mingw-w64-x86-64")
    wanted = tomli.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    if not (PROGRAMS / "python.exe").exists():
        asyncio.run(_fetch())
    npm = PROGRAMS / "node_modules" / "npm" / "lib" / "cli.js"
    npm.write_text(WITHOUT_KEEP_ALIVE + npm.read_text("utf-8").removeprefix(WITHOUT_KEEP_ALIVE), "utf-8")
    target = ["--target", PROGRAMS / "Lib" / "site-packages", "--platform", "win_amd64", "--python-version", PYTHON]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--only-binary=:all:"]
    subprocess.run([*pip, *target, *wanted, *WINDOWS_ONLY], check=True)
    subprocess.run(["wine", "winecfg", "-v", "win10"], env=environment(), check=True)
    _add_random_numbers()
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(0)


if __name__ == "__main__":
    main()
