"""Keep this tool's own bundles out of a plugin's tarball."""

import gzip
import tarfile
from collections.abc import Iterable
from pathlib import Path

from dsh_installcheck.bundle.layout import RUN_OUTPUT
from dsh_installcheck.formats.archive import archive_files

IGNORE_FILE = ".npmignore"


def is_run_output(path: str) -> bool:
    return any(RUN_OUTPUT.fullmatch(part) for part in path.split("/"))


def mark_unpacked(out: Path) -> None:
    """Write an .npmignore so that `npm publish` skips the output folder, unless the folder holds other files too."""
    if all(is_run_output(path.name) for path in out.iterdir()):
        (out / IGNORE_FILE).write_text("*\n", "utf-8")


def drop_run_outputs(tarball: Path, names: Iterable[str]) -> bool:
    """Remove bundles that no ignore file kept out of a tarball, and return whether there were any."""
    if not any(map(is_run_output, names)):
        return False
    original = tarball.replace(tarball.with_name("with-bundles"))
    with (
        tarfile.open(original, encoding="utf-8") as headers,
        tarball.open("wb") as raw,
        gzip.GzipFile(filename="", mode="wb", fileobj=raw, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w", encoding="utf-8") as archive,
    ):
        members = {member.name: member for member in headers}
        for top, name, _, content in archive_files(original, original.name):
            if not is_run_output(name):
                archive.addfile(members[f"{top}/{name}"], content)
    return True
