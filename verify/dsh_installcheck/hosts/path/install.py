"""Find out what a local dsh consists of."""

import json
import os
from pathlib import Path
from typing import Any

from dsh_installcheck.bundle.record import HostRecord
from dsh_installcheck.formats.digests import data_digest, file_digest
from dsh_installcheck.formats.versions import HOST_PACKAGE
from dsh_installcheck.hosts.host import SCRIPT_SUFFIXES, Host, HostRequest, reported_version
from dsh_installcheck.provision.cache.fingerprint import contents_digest, fingerprint
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.tools import Tools
from dsh_installcheck.system.native import native

# A package's dependencies are followed by name, so that the digest does not depend on how they are laid out.
NOT_OF_THE_PACKAGE = ("node_modules", ".git")


def provide(provisioner: Provisioner, tools: Tools, request: HostRequest) -> Host:
    program = Path(request.value).resolve()
    packages = _closure(own) if (own := _package_of(program)) else []
    folder, *more = dict.fromkeys(map(_installation, packages)) or [program.parent]
    for path in (Path(request.value), folder, *more):
        provisioner.hide(path, "<host>")
    version = reported_version(provisioner, tools, program, None)
    record = HostRecord(version, "path", _digest(provisioner, program, packages), reported_version=version)
    # The digest of a bare script or program leaves out whatever it starts.
    return Host(record, program, folder, record.digest if packages else None, more)


def _package_of(program: Path) -> Path | None:
    # pnpm puts a shell script in .bin, where npm puts a link.
    if program.parent.name == ".bin":
        return _resolve(HOST_PACKAGE, program.parent)
    folders = program.parents if program.suffix in SCRIPT_SUFFIXES else ()
    return next((folder for folder in folders if "name" in _manifest(folder)), None)


def _closure(start: Path) -> list[Path]:
    found, pending = {start: None}, [start]
    while pending:
        manifest = _manifest(package := pending.pop())
        tables = (manifest.get(table) for table in ("dependencies", "optionalDependencies", "peerDependencies"))
        for name in (name for table in tables if isinstance(table, dict) for name in table):
            if (other := _resolve(name, package)) and other not in found:
                found[other] = None
                pending.append(other)
    return list(found)


def _resolve(name: str, start: Path) -> Path | None:
    places = (folder / "node_modules" / name for folder in (start, *start.parents))
    return next((place.resolve() for place in places if place.is_dir()), None)


def _manifest(folder: Path) -> dict[str, Any]:
    try:
        data = json.loads((folder / "package.json").read_bytes())
    except (OSError, ValueError):
        return {}
    return data if isinstance(data, dict) else {}


def _installation(package: Path) -> Path:
    """What a sandbox must show for the package to load: its source checkout, or else the outermost node_modules."""
    outermost = next((parent for parent in reversed(package.parents) if parent.name == "node_modules"), None)
    checkouts = (parent for parent in (outermost or package).parents if (parent / "pnpm-workspace.yaml").is_file())
    return next(checkouts, outermost or package)


def _digest(provisioner: Provisioner, program: Path, packages: list[Path]) -> str:
    """Hash a local host. That takes seconds, so the digest is cached until a file's time or size changes."""

    def is_beside(file: Path) -> bool:
        """Whether a file is a helper named after a single-file build, or a script that a bare script may import."""
        return file.is_file() and (
            file.name.startswith(program.stem) or {file.suffix, program.suffix} <= SCRIPT_SUFFIXES
        )

    files = [program] if packages else sorted(filter(is_beside, program.parent.iterdir()))

    def build(_folder: Path) -> dict[str, Any]:
        contents = sorted(contents_digest(package, NOT_OF_THE_PACKAGE) for package in packages)
        return {"digest": data_digest(contents, [file_digest(file) for file in files])}

    marks = [fingerprint(package, NOT_OF_THE_PACKAGE) for package in packages]
    key = ascii((marks, [(os.fspath(file), native.changed_at(file.stat()), file.stat().st_size) for file in files]))
    return str(provisioner.store.entry("host", ("path", key), "digest of a local dsh", build).pointer.facts["digest"])
