"""actionlint, from conda-forge, over this repository's workflows and the documented one."""

import asyncio
import os
import subprocess

from rattler import VirtualPackage, install, solve

from tests.support.tool import ROOT

PREFIX = ROOT / ".nox" / "actionlint"


async def install_linters():
    # actionlint checks each `run` script with shellcheck, if it finds one.
    records = await solve(["conda-forge"], ["actionlint", "shellcheck"], virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=PREFIX, show_progress=False)


if __name__ == "__main__":
    if not (PREFIX / "bin" / "actionlint").exists():
        asyncio.run(install_linters())
    files = [*ROOT.glob(".github/workflows/*.yml"), *ROOT.glob("docs/examples/*.yml")]
    env = {**os.environ, "PATH": f"{PREFIX / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    status = subprocess.call([PREFIX / "bin" / "actionlint", *files], cwd=ROOT, env=env)
    print(f"actionlint checked {len(files)} workflows.", flush=True)
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(status)
