"""Seal a folder into a reproducible archive, and check one that was sealed."""

import gzip
import os
import shutil
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.layout import PROGRESS, SUMS
from dsh_installcheck.errors import DamagedEvidenceError, InputError
from dsh_installcheck.formats.archive import CORRUPTION, archive_files
from dsh_installcheck.formats.digests import file_digest
from dsh_installcheck.system.native import native
from dsh_installcheck.system.scratch import scratch_folder, sweep_abandoned


def seal(folder: Path, digests: Mapping[str, str], archive: Path) -> None:
    """Write SHA256SUMS for the listed files, then the archive of exactly those, then its checksum."""
    with (folder / SUMS).open("wb") as sums:
        sums.writelines(_sum_lines(digests))
    top = archive.name.removesuffix(".tar.gz")
    partial = archive.with_name(f".{archive.name}.partial")
    try:
        with (
            partial.open("wb") as raw,
            gzip.GzipFile(filename="", mode="wb", fileobj=raw, mtime=0, compresslevel=6) as packed,
            tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT, encoding="utf-8") as tar,
        ):
            for name in (SUMS, *sorted(digests)):
                with (folder / name).open("rb") as content:
                    member = tarfile.TarInfo(f"{top}/{name}")
                    member.size = os.fstat(content.fileno()).st_size
                    tar.addfile(member, content)
                tar.members.clear()  # type: ignore[attr-defined]  # tarfile would keep every header in memory
        checksum_path(archive).write_bytes(f"{file_digest(partial)}  {archive.name}\n".encode())
        partial.replace(archive)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def opened(bundle: Path) -> Iterator[tuple[Evidence, dict[str, str]]]:
    """Open a folder or an archive, check that SHA256SUMS matches its files exactly, and yield it with the digests."""
    if bundle.is_dir():
        evidence = Evidence(folder := native.any_length(bundle))
        yield evidence, _verified(evidence, folder_digests(folder))
        return
    if not bundle.is_file():
        raise InputError(f"There is no bundle at {bundle}.")
    checksum = checksum_path(bundle)
    if checksum.is_file() and file_digest(bundle).encode() not in checksum.read_bytes().lower():
        raise DamagedEvidenceError(f"{bundle.name} does not match {checksum.name}.")
    sweep_abandoned()
    with scratch_folder() as scratch:
        evidence = Evidence(native.any_length(scratch / "bundle"))
        _extract(bundle, evidence.root)
        yield evidence, _verified(evidence, folder_digests(evidence.root))


def _verified(evidence: Evidence, found: dict[str, str]) -> dict[str, str]:
    if found.pop(SUMS, None) is None:
        state = "incomplete: its run has not finished" if PROGRESS in found else f"without its {SUMS}"
        raise DamagedEvidenceError(f"The record is {state}.")
    with (evidence.root / SUMS).open("rb") as sums:
        sound = all(line == due for line, due in zip_longest(sums, _sum_lines(found)))
    if not sound:
        listed = {line[66:]: line[:64] for line in (evidence.read(SUMS) or b"").decode(errors="replace").splitlines()}
        faults = [f"{name} is missing" for name in listed if name not in found]
        faults += [f"{name} is not listed" for name in found if name not in listed]
        faults += [f"{name} was changed" for name in found if listed.get(name, found[name]) != found[name]]
        raise DamagedEvidenceError(f"{'; '.join(faults[:5]) or f'{SUMS} was changed'}.")
    return found


def folder_digests(folder: Path, prefix: str = "") -> dict[str, str]:
    digests: dict[str, str] = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                digests |= folder_digests(Path(entry), f"{prefix}{entry.name}/")
            elif entry.is_file(follow_symlinks=False):
                digests[prefix + entry.name] = file_digest(Path(entry))
            else:
                raise DamagedEvidenceError(f"{prefix}{entry.name} is a link or a special file.")
    return digests


def _sum_lines(digests: Mapping[str, str]) -> Iterator[bytes]:
    return (f"{digests[name]}  {name}\n".encode(errors="replace") for name in sorted(digests))


def _extract(bundle: Path, folder: Path) -> None:
    tops = set()
    try:
        for top, name, _, content in archive_files(bundle, bundle.name):
            tops.add(top)
            (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as target:
                shutil.copyfileobj(content, target)
    except InputError as error:
        raise DamagedEvidenceError(str(error)) from None
    except (*CORRUPTION, FileExistsError, NotADirectoryError) as error:
        raise DamagedEvidenceError(f"{bundle.name} is not a readable archive: {error}.") from None
    if len(tops) != 1:
        raise DamagedEvidenceError(f"{bundle.name} does not have one top folder.")


def checksum_path(archive: Path) -> Path:
    return archive.with_name(f"{archive.name}.sha256")
