"""Install a program from conda-forge. Run as a process of its own, since the solver needs more memory than the tool."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def install_package(spec: str, prefix: Path, cache: Path) -> None:
    channel = os.environ.get("DSH_INSTALLCHECK_CONDA_CHANNEL") or "conda-forge"
    records = await solve(
        [channel], [spec], gateway=Gateway(cache_dir=cache / "index"), virtual_packages=VirtualPackage.detect()
    )
    # rattler checks each package against this hash.
    if unhashed := [record.file_name for record in records if not record.sha256]:
        raise ValueError(f"the channel gives no checksum for {', '.join(unhashed)}")
    await install(records, target_prefix=prefix, cache_dir=cache / "packages", show_progress=False)


if __name__ == "__main__":
    status = 0
    try:
        asyncio.run(install_package(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
    except Exception as error:
        print(f"Error: {' '.join(str(error).split())}", file=sys.stderr, flush=True)
        status = 1
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(status)
